topology_template: {} # fault: tosca_definitions_version is missing
