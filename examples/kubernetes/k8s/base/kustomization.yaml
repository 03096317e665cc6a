resources:
  - mailer.yaml
configMapGenerator:
  - name: mailer
    literals:
      - SENDER=orders@shop.example
