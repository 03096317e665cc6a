apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
spec:
  replicas: {{ .Values.replicaCount | int }}
  selector:
    matchLabels:
      {{- include "storefront.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "storefront.labels" . | nindent 8 }}
    spec:
      containers:
        - name: app
          image: {{ include "storefront.image" . }}
          env:
            {{- range $name, $value := .Values.env }}
            - name: {{ $name }}
              value: {{ tpl $value $ | quote }}
            {{- end }}
            {{- if .Values.cache.enabled }}
            - name: CACHE
              value: {{ .Release.Name }}-cache:{{ .Values.cacheService.port }}
            {{- end }}
            - name: SESSION_KEY
              valueFrom:
                secretKeyRef: {name: {{ .Release.Name }}-session, key: key}
          readinessProbe:
            httpGet: {path: /healthz, port: 8080}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
