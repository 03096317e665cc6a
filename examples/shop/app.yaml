kind: App
name: shop
deployment: shop
components:
  - node: web_host
    intent: edge
    instances: divide
    configSets: [web]
  - node: api_host
    intent: core
    configSets: [api]
  - node: db_host
    intent: core
---
kind: Deployment
name: shop
template: topology.yaml
