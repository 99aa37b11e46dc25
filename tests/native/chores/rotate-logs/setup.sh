set -e
seq -f 'INFO older request %g' 4 | gzip -n > logs/app.log.1.gz
