name: billing
image: billing:latest
tier: critical
runbook: https://wiki.example.com/billing
