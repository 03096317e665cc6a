- name: one reference keeps its type
  interpolate: true
  base: |
    name: ${cluster.name}
    tier: ${cluster.labels.tier}
    zone: ${cluster.labels.topology.kubernetes.io/zone}
    replicas: ${cluster.vars.replicas}
    peers: ["${cluster.vars.peers}", "${cluster.vars.nothing}"]
    port: ${node.db.properties.port}
    id: ${instance.id}
  to: json
  want: '{"id":"3","name":"edge-1","peers":[["a","b"],null],"port":5432,"replicas":4,"tier":"1.10","zone":"b"}'

- name: in a longer string a scalar is text
  interpolate: true
  base: "a: ${cluster.name}:${node.db.properties.port}/${cluster.vars.ratio}${cluster.vars.debug}"
  to: json
  want: '{"a":"edge-1:5432/5.0true"}'

- name: a value cannot break out of its string
  interpolate: true
  base: "a: x${cluster.vars.quote}"
  want: "a: \"xx\\\"\\n: y\"\n"

- name: never in keys, and never twice
  interpolate: true
  base: "${cluster.name}: ${cluster.labels.odd}"
  to: json
  want: '{"${cluster.name}":"${cluster.name}"}'

- name: escapes
  interpolate: true
  base: "[$$, $HOME, '$${x}', '$$${x}', 'a$', '$${cluster.name}${cluster.name}', '{K8S_POD_NAME}']"
  to: json
  want: '["$$","$HOME","${x}","$${x}","a$","${cluster.name}edge-1","{K8S_POD_NAME}"]'

- name: references are filled after merging
  interpolate: true
  base: "a: ${unknown}"
  overrides: [{text: "a: ${cluster.name}"}]
  want: "a: edge-1\n"
  explain: a = "edge-1" from "${cluster.name}" (o1.yaml:1), was "${unknown}" (base:1)

- name: in attributes, and under them
  file: app.yson
  interpolate: true
  base: '<at="${cluster.name}">"${cluster.vars.replicas}"'
  want: "<\n    at=\"edge-1\";\n>\n4"

- name: a file with nothing to fill keeps its bytes
  interpolate: true
  base: "a: 1 # ${comment}"
  want: "a: 1 # ${comment}"

- name: without the option a reference is text
  base: "a: ${cluster.name} $${x}"
  to: json
  want: '{"a":"${cluster.name} $${x}"}'

- name: unknown
  interpolate: true
  base: "a:\n  b: x${HOME}"
  error: 'app.yaml:2:6: unknown reference "${HOME}"'

- name: unclosed
  interpolate: true
  base: "a: ${cluster.name"
  error: 'app.yaml:1:4: a reference lacks its "}"'

- name: a missing label is no empty string
  interpolate: true
  base: "a: ${cluster.labels.rack}"
  error: 'app.yaml:1:4: cannot fill ${cluster.labels.rack}: cluster "edge-1" has no label "rack"'

- name: a misspelt var
  interpolate: true
  base: "a: ${cluster.vars.replica}"
  error: did you mean "replicas"?
  explain: a = "${cluster.vars.replica}" (base:1)

- name: a list in a longer string
  interpolate: true
  base: "a: x${cluster.vars.peers}"
  error: ${cluster.vars.peers} cannot be part of a longer string

- name: null in a longer string
  interpolate: true
  base: "a: x${cluster.vars.nothing}"
  error: and it is null

- name: the app, the provider and the count
  interpolate: true
  base: "['${app.name}', '${cluster.provider}/${cluster.name}', '${instance.count}', 'x${instance.count}']"
  to: json
  want: '["shop","aws/edge-1",5,"x5"]'

- name: paths into vars, where a name with dots comes first
  interpolate: true
  base: |
    - ${cluster.vars.db.host}
    - ${cluster.vars.db.port}
    - ${cluster.vars.db.tls.ca.crt}
    - ${cluster.vars.peers.1}
    - ${cluster.vars.db.pools[0].size}
  to: json
  want: '["nested",1,"pem","b",8]'

- name: a misspelt step of a path
  interpolate: true
  base: "a: ${cluster.vars.db.hots}"
  error: has no var "db.hots"; did you mean "db.host"?

- name: a default stands in for what is missing or null
  interpolate: true
  base: |
    - ${cluster.vars.replicas:-1}
    - ${cluster.vars.zone:-a}
    - ${cluster.vars.nothing:-b}
    - ${cluster.labels.rack:-7}
    - ${node.db.properties.user:-root}
    - x${cluster.vars.zone:-}${cluster.vars.db.url:-:-/a}
  to: json
  want: '[4,"a","b","7","root","x:-/a"]'

- name: the default of a var has a type if it is written as that value is
  interpolate: true
  base: |
    - ${cluster.vars.x:-3}
    - ${cluster.vars.x:-true}
    - ${cluster.vars.x:-0.5}
    - ${cluster.vars.x:-[]}
    - ${cluster.vars.x:-"3"}
    - ${cluster.vars.x:-1.10}
    - ${cluster.vars.x:-007}
    - ${cluster.vars.x:-}
  to: json
  want: '[3,true,0.5,[],"3","1.10","007",""]'

- name: a default does not hide a node that does not exist
  interpolate: true
  base: "a: ${node.bd.properties.port:-1}"
  error: node "bd" does not exist

- name: a default holds no reference
  interpolate: true
  base: "a: ${cluster.vars.x:-${cluster.name}}"
  error: "app.yaml:1:4: a default cannot hold another reference"

- name: a misspelt reference
  interpolate: true
  base: "a: ${cluster.var.zone:-a}"
  error: did you mean "cluster.vars.zone"?

- name: every missing reference is named
  interpolate: true
  base: "a: ${cluster.labels.rack}\nb: ${cluster.labels.row}"
  error: |
    cannot render "app.yaml"
    app.yaml:1:4: cannot fill ${cluster.labels.rack}: cluster "edge-1" has no label "rack"
    app.yaml:2:4: cannot fill ${cluster.labels.row}: cluster "edge-1" has no label "row"
