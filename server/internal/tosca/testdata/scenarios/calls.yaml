tosca_definitions_version: tosca_2_0
interface_types:
  Care:
    inputs: {site: {type: string}}
    operations: {backup: {inputs: {keep: {type: integer, default: 7}}}}
node_types:
  Db: {interfaces: {care: {type: Care}}}
service_template:
  node_templates:
    db:
      type: Db
      artifacts:
        dump: {file: dump.sql, repository: nowhere} # warning: the repository "nowhere", which does not exist
      interfaces:
        care:
          operations:
            bakup: run.sh # warning: did you mean "backup"?
            backup: {inputs: {keep: long}} # warning: an integer is needed
  workflows:
    nightly:
      inputs: {site: {type: string}, days: {type: integer}, maybe: {type: string, required: false}}
      steps:
        save:
          target: db
          activities:
            - call_operation: {operation: care.backup, inputs: {site: {$get_input: site}, keep: {$get_input: days}}}
            - call_operation: care.backup # warning: without its required input "site"
            - call_operation: care.backuq # warning: which is no operation of its target; did you mean "care.backup"?
            - call_operation: {operation: care.backup, inputs: {site: {$get_input: days}}} # warning: of the type integer
            - call_operation: {operation: care.backup, inputs: {site: {$get_input: maybe}}} # warning: which is optional
            - call_operation: {operation: Care.backup, inputs: {site: a, kep: 1}} # warning: did you mean "keep"?
            - set_stat: saved # warning: did you mean "set_state"?
