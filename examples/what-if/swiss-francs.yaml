kind: Overrides
name: europe
selector: region=eu
documents:
  web.yaml: |
    currency: CHF
