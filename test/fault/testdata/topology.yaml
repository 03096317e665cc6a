tosca_definitions_version: tosca_simple_yaml_1_3

node_types:
  Service:
    derived_from: tosca.nodes.SoftwareComponent
    attributes:
      note: {type: string}

topology_template:
  node_templates:
    host0: &host
      type: tosca.nodes.Compute
      capabilities:
        scalable:
          properties: {min_instances: 1, default_instances: 1, max_instances: 1000}
    host1: *host
    host2: *host
    service0: {type: Service, requirements: [host: host0]}
    service1: {type: Service, requirements: [host: host1]}
    service2: {type: Service, requirements: [host: host2]}
