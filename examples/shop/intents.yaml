# The storefront runs on every edge cluster.
kind: Intent
name: edge
allOf:
  - selector: tier=edge
---
# Orders stay in Europe, on one core cluster.
kind: Intent
name: core
anyOf:
  - selector: tier=core, region=eu
