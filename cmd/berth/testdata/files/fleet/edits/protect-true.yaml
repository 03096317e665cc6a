{kind: App, name: shop, protect: true, components: [{name: web, replicas: 3, instances: divide, intent: edge, configSets: [web]}]}
