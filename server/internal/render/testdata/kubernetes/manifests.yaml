- name: objects are sorted, Lists are opened, and scalars keep their meaning
  namespace: shop
  manifests:
    a.yaml: |
      # A comment.
      kind: Deployment
      apiVersion: apps/v1
      metadata: {name: web}
      spec: {paused: yes, mode: 0644, sha: 123e999, text: "a\n---\nb\n", none: ~}
      ---
      ---
    sub/b.json: |
      {"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}]}
  want: |
    ---
    apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      namespace: shop
    spec:
      mode: 0644
      none: null
      paused: yes
      sha: "123e999"
      text: |
        a
        ---
        b
  explain:
    - Deployment shop/web spec.mode | 420 base k8s/a.yaml:5
    - Deployment shop/web spec.paused | true base k8s/a.yaml:5

- name: moving and reordering objects changes no byte
  manifests:
    a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"
    b.yaml: |
      {metadata: {name: b}, apiVersion: v1, kind: ConfigMap}
      ---
      {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  before:
    manifests:
      a.yaml: |
        {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: b}} # with a comment
      b.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"
  diff: ""

- name: a manifest takes the cluster's share
  interpolate: true
  manifests:
    a.yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: '${instance.count}'}}"
  has: ["replicas: 5\n"]

- name: all that is no object is reported at once
  manifests:
    a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
    b.yaml: "replicas: 2\n---\n{apiVersion: v1, kind: Pod}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
  error: |
    k8s/b.yaml:1:1: this is no Kubernetes object: it needs an apiVersion and a kind
    k8s/b.yaml:3:1: this Pod needs a metadata.name
    k8s/b.yaml:5:1: ConfigMap a is defined again; the first is at k8s/a.yaml:1:1

- name: a blank file does not empty the clusters
  manifests: {a.yaml: ""}
  error: "k8s: there is no Kubernetes object here"

- name: a path cannot leave the folder
  manifests: {../a.yaml: ""}
  error: 'file "app.yaml": "../a.yaml" is no path within a folder: write it as a/b.yaml, with no .. and no leading slash'

- name: an overlay, with a base above it, a generator and a built-in transformer
  entry: prod
  manifests:
    base/kustomization.yaml: "resources: [my web.yaml]"
    base/my web.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        replicas: 1
        paused: false
    prod/kustomization.yaml: |
      resources: [../base]
      namePrefix: prod-
      patches: [{path: more.yaml}]
      transformers: [plugins]
      configMapGenerator: [{name: c, files: [logo=logo@2x.txt], options: {disableNameSuffixHash: true}}]
    prod/more.yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}"
    prod/logo@2x.txt: "a\r\n"
    prod/plugins/kustomization.yaml: "resources: [patch.yaml]"
    prod/plugins/patch.yaml: "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: label.yaml}"
    prod/label.yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {a: b}}}"
  explain:
    - ConfigMap prod-c data.logo | "a\r\n" base k8s/prod/kustomization.yaml:0
    - Deployment prod-web metadata.labels.a | "b" base k8s/prod/label.yaml:1
    - Deployment prod-web spec.replicas | 3 base k8s/prod/more.yaml:1
    - Deployment prod-web spec.paused | false base k8s/base/my web.yaml:6

- name: a kustomization's own schema merges its lists by key
  manifests: &custom
    kustomization.yaml: "{resources: [a.yaml], openapi: {path: schema.json}, patches: [{path: p.yaml}]}"
    a.yaml: "{apiVersion: x.io/v1, kind: X, metadata: {name: a}, rows: [{name: a}]}"
    p.yaml: "{apiVersion: x.io/v1, kind: X, metadata: {name: a}, rows: [{name: b}]}"
    schema.json: |
      {"definitions": {"X": {"x-kubernetes-group-version-kind": [{"group": "x.io", "version": "v1", "kind": "X"}], "properties":
        {"rows": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}
  has: ["rows:\n- name: b\n- name: a\n"]

- name: and reaches no other kustomization
  manifests:
    <<: *custom
    kustomization.yaml: "{resources: [a.yaml], patches: [{path: p.yaml}]}"
  want: "---\napiVersion: x.io/v1\nkind: X\nmetadata:\n  name: a\nrows:\n- name: b\n"

- name: a kustomization among plain manifests
  manifests: {a.yaml: "", sub/kustomization.yaml: ""}
  error: "k8s/sub/kustomization.yaml: this kustomization is in a folder of plain manifests; name its own folder, or add a kustomization at the top"

- name: a base above the upload
  manifests: {kustomization.yaml: "resources:\n- ../base"}
  error: 'k8s/kustomization.yaml:2:3: cannot read "../base": file does not exist'

- name: a file above the kustomization
  entry: a
  manifests: {a/kustomization.yaml: "resources:\n- ../b.yaml", b.yaml: ""}
  error: "k8s/a/kustomization.yaml:2:3: \"../b.yaml\" is outside the kustomization's folder; Kustomize allows that only for a folder with a kustomization"

- name: a missing file
  manifests: {kustomization.yaml: "resources: [a.yaml]"}
  error: 'k8s/kustomization.yaml:1:13: cannot read "a.yaml": file does not exist'

- name: bases in a cycle
  manifests: {kustomization.yaml: "resources: [a]", a/kustomization.yaml: "resources: [..]"}
  error: 'k8s/a/kustomization.yaml:1:13: ".." includes itself'

- name: a plugin
  manifests:
    kustomization.yaml: "generators: [g.yaml]"
    g.yaml: "{apiVersion: example.com/v1, kind: Sops, metadata: {name: g}}"
  error: "k8s/kustomization.yaml:1:14: Sops is a plugin, and Berth runs only Kustomize's built-in generators and transformers; run `kustomize build` yourself, and give Berth its output"

- name: a chart
  manifests: {kustomization.yaml: "helmCharts: [{name: web}]"}
  error: "k8s/kustomization.yaml:1:13: Berth does not run Helm from a kustomization; give the chart a file of its own in the config set, with `chart`"

- name: a plugin's configuration cannot be rewritten after it is checked
  manifests:
    kustomization.yaml: "transformers: [t]"
    t/kustomization.yaml: "{resources: [], patches: [{path: p.yaml}]}"
  error: "k8s/t/kustomization.yaml: a kustomization of generators or transformers may only list them, under resources"

- name: Kustomize's errors show no secret
  manifests: {kustomization.yaml: "secretGenerator: [{name: s, literals: [hunter2]}]"}
  error: "k8s/kustomization.yaml: loading KV pairs: literal sources [<sensitive>]: invalid literal source <sensitive>, expected key=value"
