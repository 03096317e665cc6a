kind: App
name: tickets
components:
  - name: web
    replicas: 2
    intent: everywhere
    configSets: [tickets-web]
    dependsOn: [ledger]
  - name: ledger
    intent: madrid-or-ohio
    exclusive: true
    failover: {after: 5m}
rollout:
  stages:
    - {name: canary, selector: ring=canary, soak: 5s}
    - {name: europe, selector: region=eu, maxParallel: 50%, approve: true}
    - {name: rest}
  timeout: 10m
  onFailure: rollback
---
kind: ConfigSet
name: tickets-web
files:
  - base: web.yaml
