{kind: App, name: shop, protect: false, components: [{name: web, replicas: 3, instances: divide, intent: edge, configSets: [web]}]}
