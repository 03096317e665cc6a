tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Part:
    derived_from: tosca.nodes.Root
    properties:
      a: {type: string, required: false}
      b: {type: string, required: false}
      port: {type: integer, required: false, constraints: [{less_than: 100}]}
topology_template:
  node_templates:
    egg: {type: Part, requirements: [{host: hen}]}
    hen: {type: Part, requirements: [{host: egg}]}
    loop:
      type: Part
      properties:
        a: {concat: [{get_attribute: [SELF, unreported]}, {get_property: [SELF, b]}]}
        b: {get_attribute: [SELF, a]}
    wrong:
      type: Part
      properties:
        a: "500"
        port: {get_property: [SELF, a]}
    negative:
      type: tosca.nodes.Compute
      capabilities: {scalable: {properties: {default_instances: -1}}}
    upside_down:
      type: tosca.nodes.Compute
      capabilities: {scalable: {properties: {min_instances: 3, max_instances: 2}}}
    typo: {type: Prat}
#> faults => 29: ..."Prat"... | 11: node "egg" is hosted on itself, in a cycle: "egg" on "hen" on "egg" | 25: default_instances of node "negative" is -1, but cannot be negative | 28: node "upside_down" has min_instances 3, above its max_instances 2 | 16: property "a" of node "loop" depends on itself, in a cycle through property "b" of node "loop" | 22: property "port" of node "wrong"...
