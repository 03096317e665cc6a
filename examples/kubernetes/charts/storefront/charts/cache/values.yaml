image: registry.shop.example/cache:7
service:
  port: 6379
