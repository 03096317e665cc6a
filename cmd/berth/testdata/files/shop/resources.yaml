- {kind: Cluster, provider: aws, name: paris, labels: {tier: edge}}
- {kind: Cluster, provider: aws, name: ohio, labels: {tier: edge}}
- {kind: Intent, name: edge, allOf: [{selector: tier=edge}]}
- {kind: Deployment, name: shop, template: topology.yaml}
- {kind: Overrides, name: prod, documents: {web.yaml: {text: "log: {level: warn}"}}}
- {kind: ConfigSet, name: web, overrides: [prod], files: [{base: web.yaml}]}
- kind: App
  name: shop
  deployment: shop
  components:
    - {node: vm, intent: edge, configSets: [web]}
