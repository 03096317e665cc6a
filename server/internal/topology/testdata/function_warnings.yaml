tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  App:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      port: {type: integer, default: 80}
      path: {type: string, required: false}
    interfaces:
      Standard:
        inputs:
          PORT: {type: integer, default: {get_property: [SELF, prot]}}
          PATH: {get_property: [SELF, path]}
          ADDRESS: {get_attribute: [HOST, private_address]}
  Unused:
    interfaces: {Standard: {inputs: {X: {get_property: [SELF, nothing]}}}}
policy_types:
  Alarm: {properties: {port: {type: integer}}}
topology_template:
  relationship_templates:
    link:
      type: DependsOn
      interfaces: {Configure: {inputs: {FROM: {get_property: [SOURCE, prt]}}}}
  node_templates:
    vm: {type: Compute}
    a:
      type: App
      requirements: [{host: vm}]
      interfaces:
        Standard:
          create: {inputs: {URL: {concat: ["http://", {get_property: [b, pot]}]}}}
    b:
      type: App
      requirements:
        - host: vm
        - dependency: {node: a, relationship: link}
        - dependency:
            node: a
            relationship:
              interfaces: {Configure: {inputs: {TO: {get_property: [TARGET, port]}, AT: {get_property: [TARGET, ort]}}}}
  policies:
    - watch: {type: Alarm, properties: {port: {get_property: [a, porth]}}}
#> warnings => 11: interface input "PORT" of node "a" has no value: node "a" has no property "prot"; did you mean "port"? | 30: interface input "URL" of node "a" has no value: node "b" has no property "pot"; did you mean "port"? | 22: interface input "FROM" of requirement "dependency" of node "b" has no value: node "b" has no property "prt"; did you mean "port"? | 39: interface input "AT" of requirement "dependency" of node "b" has no value: node "a" has no property "ort"; did you mean "port"? | 41: policy property "port" has no value: node "a" has no property "porth"; did you mean "port"?
#> delete b cascade => b
