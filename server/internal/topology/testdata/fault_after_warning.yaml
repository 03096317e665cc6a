tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Part:
    derived_from: tosca.nodes.Root
    properties:
      port: {type: integer, default: {get_property: [SELF, given]}}
topology_template:
  node_templates:
    a: {type: Part}
    b: {type: Part, properties: {given: high}}
    c: {type: Part, properties: {given: low}}
#> warnings => ...6: property "port" of node "a" has no value: node "a" has no property "given"
#> faults => 6: property "port" of node "b"...
