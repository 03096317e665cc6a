kind: Cluster
provider: aws
name: paris
labels: {tier: edge}
