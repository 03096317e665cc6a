apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-web
spec:
  selector:
    {{- include "storefront.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: 8080}
  {{- if semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version }}
  trafficDistribution: PreferSameZone
  {{- end }}
