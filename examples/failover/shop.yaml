kind: App
name: shop
components:
  - name: web
    replicas: 6
    intent: europe
    instances: divide
    failover: {after: 5m}
  - name: billing
    intent: dublin-first
    exclusive: true
    failover: {after: 5m}
