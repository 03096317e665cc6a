{kind: Deployment, name: shop, template: ../../../../../examples/orchestrator/shop/service.yaml, inputs: {port: 9090}}
