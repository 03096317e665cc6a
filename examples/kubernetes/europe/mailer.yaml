# Mail to European customers goes out through a European relay.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  template:
    spec:
      containers:
        - name: mailer
          env:
            - name: RELAY
              value: smtp.eu.shop.example
