tosca_definitions_version: tosca_simple_yaml_1_3

node_types:
  Host:
    derived_from: tosca.nodes.Compute
    properties:
      zone: {type: string}
  Web:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      port: {type: integer}

topology_template:
  inputs:
    port: {type: integer, default: 80}
  node_templates:
    vm:
      type: Host
      properties: {zone: eu-1}
      capabilities:
        scalable:
          properties: {min_instances: 1, default_instances: 2, max_instances: 5}
    web:
      type: Web
      properties:
        port: {get_input: port}
      requirements:
        - host: vm
