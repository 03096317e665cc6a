tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  inputs:
    unread: {type: string} # warning: input "unread" is required
    shown: {type: string} # warning: input "shown" is required
    behind_unread: {type: string} # warning: input "behind_unread" is required
    also_unread: {type: string, default: {get_input: behind_unread}}
    read: {type: string} # fault: input "read" is required
    behind_read: {type: map} # fault: input "behind_read" is required
    also_read: {type: string, default: {get_input: [behind_read, key]}}
  node_templates:
    db:
      type: DBMS
      directives: [select]
      properties: {root_password: {concat: [{get_input: read}, {get_input: also_read}]}}
  outputs:
    shown: {value: {get_input: shown}}
