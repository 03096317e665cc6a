kind: Overrides
name: prod
documents:
  web.yaml: {text: "port: 443"}
