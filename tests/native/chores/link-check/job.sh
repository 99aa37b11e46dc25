#!/bin/sh
# Check that each endpoint answers as expected. Stdin: PATH STATUS AUTH.
set -u
: "${API_URL:?}" "${API_TOKEN:?}"

bad=0
while read -r path want auth; do
  case $path in ''|'#'*) continue ;; esac
  set -- --silent --head --output /dev/null --connect-timeout 5 --max-time 10
  [ "$auth" = yes ] && set -- "$@" --header "Authorization: Bearer $API_TOKEN"

  got=$(curl "$@" --write-out '%{http_code}' "$API_URL$path")
  note=
  case $got in
    30?) final=$(curl "$@" --location --write-out '%{url_effective}' "$API_URL$path")
         note=" -> ${final#"$API_URL"}" ;;
  esac
  if [ "$got" = "$want" ]; then mark=ok; else mark=FAIL; bad=$((bad + 1)); fi
  printf '%-4s %s %s (auth: %s)%s\n' "$mark" "$got" "$path" "$auth" "$note"
done
echo "$bad unexpected answer(s)"
[ "$bad" -eq 0 ]
