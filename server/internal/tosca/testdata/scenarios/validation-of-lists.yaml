tosca_definitions_version: tosca_2_0
node_types:
  Plan:
    properties:
      sizes: {type: list, entry_schema: scalar-unit.size, validation: {$has_all_entries: [$value, [1 GB]]}}
      releases: {type: list, entry_schema: version, validation: {$has_entry: [$value, 1.2]}}
      dates: {type: list, entry_schema: timestamp, validation: {$has_any_entry: [$value, [2024-01-01]]}}
      pairs: {type: list, validation: {$has_entry: [$value, {a: 1, b: [2]}]}}
      pattern: {type: string, validation: {$matches: [eu-west, $value]}}
service_template:
  node_templates:
    good:
      type: Plan
      properties:
        sizes: [1000 mb]
        releases: [1.2.0]
        dates: ["2024-01-01T01:00:00+01:00"]
        pairs: [{b: [2.0], a: 1}]
        pattern: ^eu-
    bad:
      type: Plan
      properties:
        sizes: [1 GiB] # fault: $has_all_entries
        releases: [1.20] # fault: $has_entry
        dates: ["2024-01-01T01:00:00Z"] # fault: $has_any_entry
        pairs: [{a: 1, b: [3]}] # fault: $has_entry
        pattern: ^us- # fault: $matches
