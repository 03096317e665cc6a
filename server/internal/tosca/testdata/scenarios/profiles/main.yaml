tosca_definitions_version: tosca_2_0
imports:
  - {profile: "org.oasis-open.simple:2.0", namespace: simple}
  - {profile: "example.platform:1.0", namespace: platform}
  - profile: example.gone:1.0 # fault: no file there declares this profile
service_template:
  node_templates:
    vm: {type: "simple:Compute"}
    # want vm = tosca.nodes.Compute < tosca.nodes.Abstract.Compute < tosca.nodes.Root
    pod: {type: "platform:Pod"}
    # want pod = platform:Pod < platform:core:Resource < tosca.nodes.Root
    resource: {type: "platform:core:Resource"}
    bare: {type: Compute} # fault: does not exist
