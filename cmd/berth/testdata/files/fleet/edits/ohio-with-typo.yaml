{kind: Cluster, provider: aws, name: ohio, labels: {tier: edge, region: us}, vars: {cdn: typo.example}}
