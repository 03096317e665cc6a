resources:
  - ../base
labels:
  - pairs: {stage: production}
images:
  - name: registry.shop.example/mailer
    newTag: 2.0.1
