{kind: App, name: blog, components: [{name: web, intent: edge, configSets: [web]}]}
