kind: Cluster
provider: aws
name: dublin
labels: {region: eu, site: dublin}
---
kind: Cluster
provider: gcp
name: zurich
labels: {region: eu, site: zurich}
---
kind: Cluster
provider: aws
name: virginia
labels: {region: us, site: virginia}
---
kind: Intent
name: europe
allOf: [{selector: region=eu}]
---
kind: Intent
name: dublin-first
anyOf: [{cluster: dublin}, {cluster: zurich}, {cluster: virginia}]
