{kind: App, name: blog, follow: true, components: [{name: web, intent: edge, configSets: [web]}]}
