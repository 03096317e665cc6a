tosca_definitions_version: tosca_simple_yaml_1_3
data_types:
  Word: {derived_from: string, constraints: [pattern: "[a-z]+"]}
  Short: {derived_from: Word, constraints: [max_length: 3]}
node_types:
  App:
    properties:
      memory: {type: scalar-unit.size, constraints: [in_range: [1 GB, 1 GiB]]}
      timeout: {type: scalar-unit.time, constraints: [equal: 100 ms]}
      release: {type: version, constraints: [greater_than: 1.9, less_than: "2.0"]}
      flavor: {type: string, constraints: [valid_values: [1.10, 2]]}
      expiry: {type: timestamp, constraints: [less_or_equal: "2030-01-01T00:00:00Z"]}
      code: {type: Short}
      hosts: {type: map, key_schema: Word, constraints: [min_length: 1]}
      odd:
        type: string
        default: x
        constraints:
          - pattern: (?=x) # warning: not checked
          - maximum_length: 3 # warning: the constraint "maximum_length" does not exist
topology_template:
  node_templates:
    good:
      type: App
      properties:
        memory: 1024 mb # want good.memory = "1024 mb"
        timeout: 0.1s
        release: 1.10
        flavor: "1.10"
        expiry: 2030-01-01T01:00:00+01:00
        code: abc
        hosts: {web: 1}
    bad:
      type: App
      properties:
        memory: 1025 MiB # fault: in_range
        timeout: 1 s # fault: equal
        release: 2.0.0 # fault: less_than
        flavor: 1.1 # fault: valid_values
        expiry: 2030-01-01T00:00:00-01:00 # fault: less_or_equal
        code: abc1 # fault: pattern # fault: max_length
        hosts: {Web: 1} # fault: pattern
