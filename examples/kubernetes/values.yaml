replicaCount: ${instance.count}
cache:
  enabled: true
