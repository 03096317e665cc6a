kind: App
name: search
components:
  - name: index
    replicas: 12
    intent: europe
    instances: divide
    requests: {cpu: 2, memory: 4Gi}
---
kind: App
name: training
components:
  - name: worker
    replicas: 4
    intent: dublin-first
    requests: {cpu: 500m, nvidia.com/gpu: 1}
