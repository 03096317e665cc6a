kind: Cluster
provider: aws
name: dublin
labels: {tier: edge, region: eu}
kubeVersion: v1.34.2
---
kind: Cluster
provider: gcp
name: frankfurt
labels: {tier: edge, region: eu}
kubeVersion: v1.33.6
---
kind: Cluster
provider: aws
name: virginia
labels: {tier: edge, region: us}
kubeVersion: v1.34.2
weight: 2
---
kind: Intent
name: edge
allOf:
  - selector: tier=edge
