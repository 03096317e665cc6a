anyOf: [{selector: region=eu}]
pick: 3
