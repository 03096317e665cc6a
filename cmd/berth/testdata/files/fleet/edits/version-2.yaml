{kind: Overrides, name: prod, documents: {web.yaml: {text: "version: 2"}}}
