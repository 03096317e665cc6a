name: web
allOf:
  - cluster: zurich
anyOf:
  - selector: tier=edge
  - selector: gpu
