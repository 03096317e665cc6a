- name: values merge by Helm's rules, and each change names its line
  chart: &web
    values.yaml: |
      replicas: 1
      image: {repository: web, tag: v1}
      labels: {a: b, c: d}
    templates/web.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: {{ .Release.Name }}
        labels: {{ toJson .Values.labels }}
      spec:
        replicas: {{ .Values.replicas }}
        image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
    templates/secret.yaml: |
      {{- with .Values.password }}
      {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ . }}}}
      {{- end }}
    templates/NOTES.txt: "Installed at {{ now }}."
  namespace: shop
  interpolate: true
  base: "image: {repository: mirror/web}"
  override: |
    replicas: ${instance.count}
    labels: {a: null}
    image:
      tag: v2
    password: hunter2
  diff: |
    Secret shop/db + @ eu.yaml:5 (password)
    Deployment shop/shop - metadata.labels.a: "b" @ eu.yaml:2 (labels.a)
    Deployment shop/shop ~ spec.image: "mirror/web:v1" -> "mirror/web:v2" @ eu.yaml:4 (image.tag)
    Deployment shop/shop ~ spec.replicas: 1 -> 5 @ eu.yaml:1 (replicas)
  explain:
    - Deployment shop/shop spec.replicas | 5 eu eu.yaml:1 replicas
    - Deployment shop/shop kind | "Deployment" base chart/templates/web.yaml:0
    - Secret shop/db stringData.password | <sensitive> eu eu.yaml:5 password

- name: an upgrade blames the chart, and not a value that stayed
  chart: *web
  base: "{image: {repository: mirror/web}, replicas: 2}"
  before:
    base: "{image: {repository: mirror/web}, labels: {e: f}, replicas: 2}"
    chart: {values.yaml: "{image: {tag: v0}, labels: {a: b, c: d}}"}
  diff: |
    Deployment shop - metadata.labels.e: "f" @ labels.e is no longer set
    Deployment shop ~ spec.image: "mirror/web:v0" -> "mirror/web:v1" @ chart/templates/web.yaml

- name: values and patches in one override
  chart: *web
  namespace: shop
  override: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, namespace: shop}, spec: {paused: true}}
    ---
    replicas: 2
  want: |
    # Namespace: shop
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      labels:
        a: b
        c: d
      name: shop
    spec:
      image: web:v1
      paused: true
      replicas: 2

- name: another namespace moves every object
  chart: *web
  namespace: shop
  before: {namespace: old}
  diff: |
    Deployment old/shop - @ ?
    Deployment shop/shop + @ chart/templates/web.yaml

- name: values are read as Helm reads them
  chart:
    templates/a.yaml: "{apiVersion: v1, kind: A, metadata: {name: a}, v: {{ toJson .Values | quote }}, n: '{{ .Values.big }}'}"
  base: "{debug: no, mode: 0644, big: 10000000, on: 1}"
  has: ['"{\"big\":10000000,\"debug\":false,\"mode\":420,\"true\":1}"', '"1e+07"']

- name: CRDs and hooks are served, tests are not, and a List stays one
  chart:
    crds/x.yaml: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: '{{ x }}'}}"
    templates/a.yaml: |
      {apiVersion: v1, kind: Pod, metadata: {name: test-{{ randAlpha 5 }}, annotations: {helm.sh/hook: test}}}
      ---
      {apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: "pre-install, pre-upgrade"}}}
      ---
      apiVersion: v1
      kind: List
      items: [{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: {{ .Values.a | default "x" }}}}]
  override: "a: hunter2"
  want: |
    ---
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: "{{ x }}"
    ---
    apiVersion: v1
    items:
    - apiVersion: v1
      data:
        a: hunter2
      kind: Secret
      metadata:
        name: s
    kind: List
    ---
    apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        helm.sh/hook: "pre-install, pre-upgrade"
      name: hook
  diff: |
    Secret s ~ data.a: <sensitive> -> <sensitive> @ eu.yaml:1 (a)

- name: dependencies, with a condition, aliases, globals and imported values
  chart: &umbrella
    Chart.yaml: |
      apiVersion: v2
      name: shop
      version: 1.0.0
      dependencies:
        - {name: db, version: 1.x, alias: main, import-values: [{child: service, parent: imported}]}
        - {name: db, version: 1.x, alias: spare, condition: spare.enabled}
    values.yaml: "{global: {zone: a}, spare: {enabled: false}}"
    templates/a.yaml: "{apiVersion: v1, kind: A, metadata: {name: a}, port: {{ .Values.imported.port }}}"
    charts/db/Chart.yaml: "{apiVersion: v2, name: db, version: 1.2.0}"
    charts/db/values.yaml: "{service: {port: 5432}}"
    charts/db/values.schema.json: '{"properties": {"size": {"type": "integer"}, "dsn": {"pattern": "^postgres:"}}}'
    charts/db/templates/db.yaml: "{apiVersion: v1, kind: DB, metadata: {name: {{ .Chart.Name }}-{{ .Values.global.zone }}}}"
  override: "spare: {enabled: true}"
  has: ["port: 5432", "name: main-a", "name: spare-a"]
  diff: |
    DB spare-a + @ eu.yaml:1 (spare.enabled)

- name: a dependency's schema refuses a value at its line, without quoting it
  chart: *umbrella
  override: "main:\n  size: large\n  dsn: mysql://root:hunter2@db"
  error: |
    eu.yaml:2:9: size: got string, want integer
    eu.yaml:3:8: dsn: the value does not match pattern '^postgres:'

- name: a missing value has a place too
  chart: {values.schema.json: '{"required": ["host"]}'}
  error: "chart/Chart.yaml: .: missing property 'host'"

- name: a missing dependency
  chart: {Chart.yaml: "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: db}]}"}
  error: 'chart/Chart.yaml: the dependency "db" is not in charts/, and Berth fetches nothing; run `helm dependency build`'

- name: the cluster's version is the chart's
  chart: &versioned
    Chart.yaml: "{apiVersion: v2, name: a, version: 1.0.0, kubeVersion: '>=1.30.0-0'}"
    templates/a.yaml: "{apiVersion: v1, kind: A, metadata: {name: a}, v: {{ .Capabilities.KubeVersion.Version }}}"
  kubeVersion: 1.33.4-gke.1
  has: ['v: v1.33.4-gke.1']

- name: an unknown version has a default
  chart: *versioned
  has: ['v: v1.36.0']

- name: a cluster that is too old
  chart: *versioned
  kubeVersion: v1.29.0
  error: "chart/Chart.yaml: the chart needs Kubernetes >=1.30.0-0, and the cluster has v1.29.0"

- name: lookup finds nothing
  chart:
    templates/a.yaml: "\n{apiVersion: v1, kind: A, metadata: {name: a}, found: {{ lookup `v1` `Secret` `` `a` | len }}}"
  has: ["found: 0"]
  warnings: "chart/templates/a.yaml:2: lookup finds nothing, because Berth reads no cluster"

- name: random output is refused with the lines to add
  chart: &random
    templates/a.yaml: |
      {apiVersion: v1, kind: Secret, metadata: {name: db}, data: {tls.key: {{ randAlpha 20 }}, user: {{ .Values.user | default "a" }}}}
      ---
      {apiVersion: v1, kind: Pod, metadata: {name: p}, env: [{name: YEAR, value: "{{ now | date "2006" }}"}]}
  namespace: shop
  error: |
    chart/templates/a.yaml: Secret shop/db has another data."tls.key" each time that the chart is rendered, so the plan would never stop changing. Fix it with a value, or have it set only when the object is created, by adding to the file:
    keep:
      - Secret shop/db data."tls.key"
      - Pod shop/p env[YEAR].value

- name: kept paths are marked, and are no change
  chart: *random
  namespace: shop
  keep: ['Secret shop/db data."tls.key"', "Pod * env[YEAR].value", "Pod gone spec"]
  override: "unused: 1"
  warnings: 'keep: "Pod gone spec" matches no field'
  has: ['berth.io/keep: "[\"/data/tls.key\"]"', 'berth.io/keep: "[\"/env/0/value\"]"']
  diff: ""
  explain:
    - Pod shop/p env[YEAR].value | <kept> base chart/templates/a.yaml:0

- name: a field beside a kept one still changes, and a patch can fix a random one
  chart: *random
  keep: [/data/tls.key]
  base: "{target: {kind: Pod}, patch: [{op: replace, path: /env/0/value, value: fixed}]}"
  override: "user: hunter2"
  diff: |
    Secret db ~ data.user: <sensitive> -> <sensitive> @ eu.yaml:1 (user)

- name: a random name cannot be kept
  chart: {templates/a.yaml: "{apiVersion: batch/v1, kind: Job, metadata: {name: a{{ randNumeric 1 }}}}"}
  error: "chart/templates/a.yaml: a Job comes and goes, or has another name, each time that the chart is rendered, so the plan would never stop changing; fix it with a value, or delete it with a patch"

- name: a loop without end
  chart: {templates/a.yaml: "a: b\n{{ range 1000000000000 }}{{ end }}"}
  error: "chart/templates/a.yaml:2: the template was stopped: it does too much work; look for a loop or a recursion that does not end"

- name: a syntax error
  chart: {templates/a.yaml: "a: b\n{{ if }}"}
  error: "chart/templates/a.yaml:2: missing value for if"

- name: an unknown function
  chart: {templates/a.yaml: "a: b\n{{ env `HOME` }}"}
  error: 'chart/templates/a.yaml:2: function "env" not defined'

- name: an error in a named template has that template's line
  chart:
    templates/_names.tpl: "{{ define `name` }}\n{{ .Values.a.b }}{{ end }}"
    templates/a.yaml: "{{ include `name` . }}"
  error: "chart/templates/_names.tpl:2: .Values.a.b: nil pointer evaluating interface {}.b"

- name: the chart's own message shows no value
  chart: {templates/a.yaml: "{{ fail (printf `%q (%s) is too weak` .Values.pw (b64enc .Values.pw)) }}"}
  base: "pw: hunter2"
  error: 'chart/templates/a.yaml:1: "<the value of pw>" (<the value of pw>) is too weak'

- name: nor does an error of tpl
  chart: {templates/a.yaml: "{{ tpl .Values.dsn . }}"}
  base: "dsn: 'hunter2 {{ .Values.a.b }}'"
  error: "chart/templates/a.yaml:1: .Values.a.b: nil pointer evaluating interface {}.b"

- name: nor output that is no YAML
  chart: {templates/a.yaml: "a: b\npassword: {{ .Values.pw }}: x"}
  base: "pw: hunter2"
  error: "chart/templates/a.yaml: in document 1 of its output, at line 2: invalid YAML: mapping values are not allowed in this context"
