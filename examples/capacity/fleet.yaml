kind: Cluster
provider: aws
name: dublin
labels: {region: eu}
capacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 2}
---
kind: Cluster
provider: gcp
name: zurich
labels: {region: eu}
capacity: {cpu: 64, memory: 256Gi, nvidia.com/gpu: 8}
---
kind: Intent
name: europe
allOf: [{selector: region=eu}]
---
kind: Intent
name: dublin-first
anyOf: [{cluster: dublin}, {cluster: zurich}]
