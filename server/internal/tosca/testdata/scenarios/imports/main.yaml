tosca_definitions_version: tosca_simple_yaml_1_3
imports:
  - types/base.yaml
  - label: {file: types/tuned.yaml}
  - {file: types/vendor.yaml, namespace_prefix: acme}
  - <cloud.yml>
  - example.queue:1.0
  - example.cache:3.0 # warning: version 2.10 is used
  - https://example.org/tosca/remote.yaml?raw=true
  - types/bsae.yaml # fault: did you mean "types/base.yaml"?
  - <yorc-types.yml> # fault: put Yorc's type files
  - https://example.org/gone.yaml # fault: Berth never downloads
  - {repository: hub} # fault: names no file
topology_template:
  node_templates:
    app: {type: App}
    # want app.mode = "tuned"
    colon: {type: "acme:App"}
    # want colon = acme:App < Cloud
    dot: {type: acme.App}
    # want dot = acme:App < Cloud
    queue: {type: Queue}
    # want queue.release = "1.0"
    cache: {type: Cache}
    # want cache.release = "2.10"
    remote: {type: Remote}
    # want inner = nothing
