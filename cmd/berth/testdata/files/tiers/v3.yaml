{kind: Deployment, name: shop, template: v3-service.yaml}
