tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  inputs:
    root: {type: string, default: /shop}
  node_templates:
    vm:
      type: Compute
      capabilities:
        host:
          properties: {num_cpus: many}
        scalable:
          properties: {min_instances: 1, default_instances: 2, max_instances: 9}
    server:
      type: WebServer
      requirements:
        - host: vn
    web:
      type: WebApplication
      properties:
        context_root: {get_input: root}
      requirements:
        - host: server
        - dependency: db
    db:
      type: Compute
