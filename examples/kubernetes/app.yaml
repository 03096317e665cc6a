kind: App
name: shop
components:
  - name: web
    intent: edge
    replicas: 8
    instances: divide
    configSets: [shop]
---
kind: ConfigSet
name: shop
overrides: [europe]
files:
  - name: storefront.yaml
    chart: charts/storefront
    base: values.yaml
    namespace: shop
    interpolate: true
    keep:
      - Secret shop/shop-session data.key
  - name: mailer.yaml
    manifests: k8s/production
    namespace: shop
---
kind: Overrides
name: europe
selector: region=eu
documents:
  storefront.yaml: europe/values.yaml
  mailer.yaml: europe/mailer.yaml
