tosca_definitions_version: yorc_tosca_simple_yaml_1_0
node_types: {Cloud: {}}
