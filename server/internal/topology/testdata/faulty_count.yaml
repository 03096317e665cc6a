tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    vm:
      type: Compute
      capabilities: {scalable: {properties: {min_instances: 2, max_instances: plenty}}}
#> faults => 6: ...not "plenty"
#> warnings =>
