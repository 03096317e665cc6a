apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-session
data:
  key: {{ .Values.sessionKey | default (randAlphaNum 32) | b64enc }}
