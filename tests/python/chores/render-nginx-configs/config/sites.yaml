defaults:
  port: 80
  max_body_mb: 2
  aliases: []
sites:
  shop:
    domain: shop.example.com
    aliases: [store.example.com]
    backends: ["app-01:8000", "app-02:8000"]
    max_body_mb: 20
  docs:
    domain: docs.example.com
    root: /srv/docs
