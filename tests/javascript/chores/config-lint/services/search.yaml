name: Search_API
image: search:2.4.1
replicas: 0
runbook: see the wiki
