apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
        - name: mailer
          image: registry.shop.example/mailer
          envFrom:
            - configMapRef: {name: mailer}
          env:
            - name: RELAY
              value: smtp.shop.example
          livenessProbe:
            httpGet: {path: /healthz, port: 8025}
