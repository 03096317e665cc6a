kind: Cluster
provider: aws
name: paris
labels: {tier: core, region: eu}
---
kind: Cluster
provider: gcp
name: belgium
labels: {tier: core, region: eu}
---
kind: Cluster
provider: aws
name: dublin
labels: {tier: edge, region: eu}
vars: {cdn: eu.cdn.shop.example}
---
kind: Cluster
provider: gcp
name: frankfurt
labels: {tier: edge, region: eu}
vars: {cdn: eu.cdn.shop.example}
---
kind: Cluster
provider: aws
name: virginia
labels: {tier: edge, region: us}
weight: 2
vars: {cdn: us.cdn.shop.example}
