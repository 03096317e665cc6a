tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    vm: {type: Compute, capabilities: {scalable: {properties: {default_instances: 4, max_instances: 9}}}}
