- name: changing a container's image keeps its probes
  manifests: &web
    web.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {tier: front}}
      spec:
        replicas: 1
        template:
          spec:
            containers:
              - name: app
                image: v1
                args: [--a, --b, --c]
                env: [{name: A, value: "1"}, {name: B, value: "2"}]
                readinessProbe: {httpGet: {port: 80}}
              - {name: proxy, image: p1}
      ---
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {ports: [{port: 80, protocol: TCP}]}
    secret.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: db}
      stringData: {password: hunter2}
  namespace: shop
  override: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      template:
        spec:
          containers:
            - name: app
              image: v2
  has: [readinessProbe]
  diff: |
    Deployment shop/web ~ spec.template.spec.containers[app].image: "v1" -> "v2" @ eu.yaml:9
  explain:
    - Deployment shop/web spec.template.spec.containers[app].image | "v1" base k8s/web.yaml:10 | "v2" eu eu.yaml:9
    - Deployment shop/web spec.replicas | 1 base k8s/web.yaml:5
    - Secret shop/db stringData.password | <sensitive> base k8s/secret.yaml:4

- name: $patch deletes an object and an item, and null a field
  manifests: *web
  override: |
    {apiVersion: v1, kind: Service, metadata: {name: web}, $patch: delete}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: null
      template: {spec: {containers: [{name: proxy, $patch: delete}]}}
  diff: |
    Service web - @ eu.yaml:1
    Deployment web - spec.replicas: 1 @ eu.yaml:7
    Deployment web - spec.template.spec.containers[proxy]: {image: "p1", name: "proxy"} @ eu.yaml:8
  explain:
    - Service web | Service web base k8s/web.yaml:16 | deleted eu eu.yaml:1

- name: an inserted item is one change, with or without a key
  manifests: *web
  override: |
    target: {kind: Deployment, labelSelector: tier in (front)}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: --new}
      - {op: add, path: /spec/template/spec/containers/0/env/0, value: {name: FIRST, value: "0"}}
  diff: |
    Deployment web + spec.template.spec.containers[app].args[1]: "--new" @ eu.yaml:3
    Deployment web + spec.template.spec.containers[app].env[FIRST]: {name: "FIRST", value: "0"} @ eu.yaml:4

- name: items that change places are one change
  manifests: *web
  override: |
    target: {kind: Deployment}
    patch: [{op: move, from: /spec/template/spec/containers/0/env/1, path: /spec/template/spec/containers/0/env/0}]
  diff: |
    Deployment web ~ spec.template.spec.containers[app].env: ["A", "B"] -> ["B", "A"] @ eu.yaml:2

- name: a merge patch with a target reaches every match, and renames none
  manifests: *web
  override: |
    target: {name: w.*}
    patch: |
      kind: Any
      metadata: {name: ignored, labels: {region: eu}}
  diff: |
    Service web + metadata.labels: {region: "eu"} @ eu.yaml:4
    Deployment web + metadata.labels.region: "eu" @ eu.yaml:4

- name: a patch may rename when it says so
  manifests: *web
  override: "{target: {kind: Service}, patch: {metadata: {name: www}}, options: {allowNameChange: true}}"
  diff: |
    Service web - @ eu.yaml:1
    Service www + @ eu.yaml:1

- name: an added object gets the namespace, and references are filled in patches
  manifests: *web
  namespace: shop
  interpolate: true
  override: |
    add: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${cluster.name}"}}
    ---
    target: {kind: Deployment}
    patch: |
      - op: replace
        path: /spec/replicas
        value: ${instance.count}
  diff: |
    ConfigMap shop/edge-1 + @ eu.yaml:1
    Deployment shop/web ~ spec.replicas: 1 -> 5 @ eu.yaml:5

- name: a Secret's values never show
  manifests: *web
  override: |
    apiVersion: v1
    kind: Secret
    metadata: {name: db, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}
    stringData: {password: hunter22}
    data: {token: hunter2}
  diff: |
    Secret db + data: {token: "<sensitive>"} @ eu.yaml:5
    Secret db + metadata.annotations: {"kubectl.kubernetes.io/last-applied-configuration": "<sensitive>"} @ eu.yaml:3
    Secret db ~ stringData.password: <sensitive> -> <sensitive> @ eu.yaml:4

- name: a sensitive path applies to each object
  manifests: *web
  sensitive: [/spec/template/spec/containers/*/env, /nothing]
  override: "{target: {kind: Deployment}, patch: {spec: {template: {spec: {containers: [{name: app, env: [{name: hunter2, value: hunter2}]}]}}}}}"
  warnings: 'base.yaml: the sensitive path "/nothing" matches nothing in any object, so it hides nothing'
  diff: |
    Deployment web ~ spec.template.spec.containers[app].env: <sensitive> -> <sensitive> @ eu.yaml:1

- name: a failed patch of a Secret quotes none of it
  manifests: *web
  override: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: [hunter2]}"
  error: "eu.yaml:1:1: cannot patch Secret db: wrong node kind: expected MappingNode but got SequenceNode"

- name: a wrong reference in a Secret is not quoted
  manifests: *web
  interpolate: true
  override: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: '${cluster.vars.hunter2}'}}"
  error: "eu.yaml:1:70: cannot fill a reference in a sensitive value: it has no value here"

- name: a patch that matches nothing names the nearest object
  manifests: *web
  namespace: shop
  override: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: wbe}}"
  error: "eu.yaml:1:1: the patch matches no object; the nearest is Deployment shop/web, of apps/v1"

- name: so does a target
  manifests: *web
  override: "{target: {kind: Servce}, patch: {spec: {type: NodePort}}}"
  error: "eu.yaml:1:1: the patch matches no object; the nearest is Service web, of v1"

- name: an override that may be skipped is left out whole
  manifests: *web
  skip: true
  override: |
    {apiVersion: v1, kind: Service, metadata: {name: web}, $patch: delete}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: bd}}
  warnings: 'eu.yaml:3:1: the patch matches no object; the nearest is Secret db, of v1; override "app.yaml" of "eu" is skipped'
  diff: ""

- name: a name in two namespaces needs the namespace
  manifests:
    a.yaml: |
      {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: a}}
      ---
      {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: b}}
  override: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: v}}"
  error: "eu.yaml:1:1: the patch matches both ConfigMap a/c and ConfigMap b/c; give it a metadata.namespace"

- name: a misspelt target would match everything
  manifests: *web
  override: "{target: {knd: Service}, patch: {$patch: delete}}"
  error: 'eu.yaml:1:11: a patch has no field "knd" here; did you mean "kind"?'

- name: an object cannot be added twice
  manifests: *web
  override: "add: {apiVersion: v1, kind: Service, metadata: {name: web}}"
  error: "eu.yaml:1:6: cannot add Service web, which exists; leave out `add:` to patch it"

- name: manifests take no values
  manifests: *web
  override: "replicas: 2"
  error: "eu.yaml:1:1: manifests take no values; an override of them is a patch with apiVersion, kind and metadata.name, or {target, patch}, or {add: OBJECT}"
