kind: Intent
name: europe
allOf: [{selector: region=eu}]
