x-defaults: &defaults
  restart: unless-stopped
services:
  web:
    <<: *defaults
    image: nginx:latest
    ports: ["8080:80"]
  admin:
    image: registry.example.com:5000/shop-admin
    ports: ["8080:8000"]
    depends_on: [db, cache]
  db:
    <<: *defaults
    image: postgres:16.2
