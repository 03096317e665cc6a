kind: Cluster
provider: aws
name: milan
labels: {region: eu, ring: canary}
---
kind: Cluster
provider: aws
name: madrid
labels: {region: eu}
---
kind: Cluster
provider: gcp
name: zurich
labels: {region: eu}
---
kind: Cluster
provider: aws
name: ohio
labels: {region: us}
---
kind: Intent
name: everywhere
allOf: [{selector: "*"}]
---
kind: Intent
name: madrid-or-ohio
anyOf: [{cluster: madrid}, {cluster: ohio}]
