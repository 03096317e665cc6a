tosca_definitions_version: tosca_simple_yaml_1_4 # fault: the dialect "tosca_simple_yaml_1_4" does not exist
