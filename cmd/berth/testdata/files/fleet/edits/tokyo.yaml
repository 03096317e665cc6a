{kind: Cluster, provider: aws, name: tokyo, labels: {tier: edge, region: asia}, vars: {cdn: tokyo.example}}
