{{- define "job" }}
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: job
          image: {{ . }}
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
spec:
  {{- include "job" .Values.migration }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: prepare
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-weight: "-1"
spec:
  ttlSecondsAfterFinished: 0
  {{- include "job" .Values.image }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: announce
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  {{- include "job" .Values.image }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wipe
  annotations:
    helm.sh/hook: pre-delete
spec:
  {{- include "job" .Values.image }}
