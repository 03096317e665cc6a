tosca_definitions_version: tosca_2_0
profile: example.platform:1.0
imports:
  - {url: core.yaml, namespace: core}
node_types:
  Pod: {derived_from: "core:Resource"}
