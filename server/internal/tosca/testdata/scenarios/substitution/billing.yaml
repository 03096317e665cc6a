tosca_definitions_version: tosca_simple_yaml_1_3
metadata: {template_name: billing-service}
node_types:
  Billing: {}
topology_template:
  substitution_mappings: {node_type: Billing}
