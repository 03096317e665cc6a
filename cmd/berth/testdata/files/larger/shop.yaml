{kind: Deployment, name: shop, template: topology.yaml}
