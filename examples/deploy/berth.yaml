# Untested: this has not been applied to a cluster. README.md lists the Secrets that it needs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
    spec:
      automountServiceAccountToken: false
      # A Service named berth would otherwise set BERTH_ variables, which Berth reads as flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: berth}
      containers:
        - name: berth
          image: registry.example.com/berth:VERSION
          args:
            - serve
            - --storage=etcd://etcd-0.etcd:2379,etcd-1.etcd:2379,etcd-2.etcd:2379
            - --etcd-ca=/etc/berth/etcd/ca.crt
            - --etcd-cert=/etc/berth/etcd/tls.crt
            - --etcd-key=/etc/berth/etcd/tls.key
            - --grpc=:7470
            - --http=:7471
            - --tls-cert=/etc/berth/tls/tls.crt
            - --tls-key=/etc/berth/tls/tls.key
            - --callers=/etc/berth/callers/callers.yaml
            - --log-format=json
          ports:
            - {name: grpc, containerPort: 7470}
            - {name: https, containerPort: 7471}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart cannot mend etcd, and would end the reads that allow stale answers.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            - {name: callers, mountPath: /etc/berth/callers, readOnly: true}
            - {name: etcd, mountPath: /etc/berth/etcd, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: berth-tls}}
        - {name: callers, secret: {secretName: berth-callers}}
        - {name: etcd, secret: {secretName: berth-etcd}}
---
apiVersion: v1
kind: Service
metadata:
  name: berth
spec:
  selector: {app.kubernetes.io/name: berth}
  ports:
    - {name: grpc, port: 7470, targetPort: grpc}
    - {name: https, port: 7471, targetPort: https}
---
# While etcd is down no replica is ready. Callers that allow stale answers still reach them here.
apiVersion: v1
kind: Service
metadata:
  name: berth-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: berth}
  ports:
    - {name: grpc, port: 7470, targetPort: grpc}
    - {name: https, port: 7471, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth
spec:
  maxUnavailable: 1
  # Or else an etcd outage would block the draining of nodes.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
