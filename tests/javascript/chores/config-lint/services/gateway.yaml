name: gateway
image: gateway:5.1.0
tier: critical
replicas: 3 # one per zone
