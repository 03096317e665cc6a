tosca_definitions_version: tosca_simple_yaml_1_3

metadata:
  template_name: shop

node_types:
  shop.Service:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      port: {type: integer, default: 8080}
    requirements:
      - upstream:
          capability: tosca.capabilities.Node
          relationship: tosca.relationships.DependsOn

topology_template:
  inputs:
    database_port: {type: integer, default: 5432}

  node_templates:
    web_host:
      type: tosca.nodes.Compute
      capabilities:
        host:
          properties: {num_cpus: 2, mem_size: 2 GB}
        scalable:
          properties: {min_instances: 1, default_instances: 4, max_instances: 100}
    storefront:
      type: shop.Service
      requirements:
        - host: web_host
        - upstream: orders_api

    api_host:
      type: tosca.nodes.Compute
      capabilities:
        host:
          properties: {num_cpus: 4, mem_size: 8 GB}
        scalable:
          properties: {min_instances: 2, max_instances: 10}
    orders_api:
      type: shop.Service
      properties:
        port: 9000
      requirements:
        - host: api_host
        - upstream: orders_db

    db_host:
      type: tosca.nodes.Compute
      capabilities:
        host:
          properties: {num_cpus: 8, mem_size: 32 GB}
    postgres:
      type: tosca.nodes.DBMS
      properties:
        port: {get_input: database_port}
      requirements:
        - host: db_host
    orders_db:
      type: tosca.nodes.Database
      properties:
        name: orders
        port: {get_property: [HOST, port]}
      requirements:
        - host: postgres
