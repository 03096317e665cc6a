replicaCount: 1
image:
  repository: registry.shop.example/storefront
  tag: "" # the chart's appVersion
env:
  CURRENCY: USD
  BANNER: "Welcome to {{ .Release.Name }}"
resources:
  requests: {cpu: 100m, memory: 128Mi}
# Signs cookies. It is random unless it is given.
sessionKey: ""
cache:
  enabled: false
sessions:
  enabled: false
