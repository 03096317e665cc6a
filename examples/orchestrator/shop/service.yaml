tosca_definitions_version: tosca_simple_yaml_1_3
description: >
  A balancer in front of web servers that share a database. A machine is a folder below
  machines/, and a program that runs is a file in it.

relationship_types:
  Balances:
    derived_from: RoutesTo
    interfaces:
      Configure:
        inputs:
          MACHINE: {get_attribute: [SOURCE, private_address]}
          BACKEND: {get_attribute: [TARGET, url]}
        operations:
          add_target: scripts/add_backend.sh
          remove_target: scripts/remove_backend.sh

node_types:
  Machine:
    derived_from: Compute
    interfaces:
      Standard:
        inputs:
          MACHINE: {get_attribute: [SELF, tosca_id]}
        operations:
          create:
            implementation: scripts/create_machine.sh
            outputs:
              ADDRESS: [SELF, private_address]
          delete: scripts/delete_machine.sh

  Program:
    derived_from: SoftwareComponent
    properties:
      port: {type: PortDef}
    attributes:
      url:
        type: string
        default: {concat: [{get_attribute: [HOST, private_address]}, ":", {get_property: [SELF, port]}]}
    capabilities:
      endpoint: Endpoint
    requirements:
      - database: {capability: Endpoint, relationship: ConnectsTo, occurrences: [0, 1]}
      - backend: {capability: Endpoint, relationship: Balances, occurrences: [0, 1]}
    interfaces:
      Standard:
        inputs:
          MACHINE: {get_attribute: [HOST, private_address]}
          PROGRAM: {get_attribute: [SELF, tosca_name]}
        operations:
          start:
            implementation: scripts/start.sh
            inputs:
              PORT: {get_property: [SELF, port]}
              DATABASE: {type: string, required: false}
          stop: scripts/stop.sh

topology_template:
  inputs:
    port: {type: integer, default: 8080}

  node_templates:
    db_host:
      type: Machine
    db:
      type: Program
      properties: {port: 5432}
      requirements:
        - host: db_host

    web_host:
      type: Machine
      capabilities:
        scalable:
          properties: {default_instances: 2, max_instances: 5}
    web:
      type: Program
      properties:
        port: {get_input: port}
      requirements:
        - host: web_host
        - database: db
      interfaces:
        Standard:
          operations:
            start:
              inputs:
                DATABASE: {get_attribute: [SELF, database, url]}

    edge_host:
      type: Machine
    balancer:
      type: Program
      properties: {port: 443}
      requirements:
        - host: edge_host
        - backend: web

  groups:
    frontend:
      type: tosca.groups.Root
      members: [web, balancer]

  policies:
    - grow:
        type: tosca.policies.Scaling
        targets: [web_host]
        triggers:
          busy:
            event: high_load
            action:
              - inline: restart_web

  workflows:
    restart_web:
      steps:
        stop:
          target: web
          activities: [call_operation: Standard.stop]
          on_success: [start]
        start:
          target: web
          activities: [call_operation: Standard.start, set_state: started]

  outputs:
    address:
      value: {get_attribute: [balancer, url]}
