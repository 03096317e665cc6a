{kind: App, name: shop, components: [{name: web, replicas: 9, instances: divide, intent: edge, configSets: [web]}]}
