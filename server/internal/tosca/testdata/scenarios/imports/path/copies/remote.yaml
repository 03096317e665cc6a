tosca_definitions_version: tosca_simple_yaml_1_3
node_types: {Remote: {}}
