tosca_definitions_version: tosca_2_0
imports:
  - url: https://example.org/profiles/org/oasis-open/simple/2.0/profile.yaml
node_types:
  Resource: {derived_from: Root}
