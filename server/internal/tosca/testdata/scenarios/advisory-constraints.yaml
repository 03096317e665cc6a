tosca_definitions_version: tosca_2_0
node_types:
  N:
    properties:
      key: {type: bytes, validation: {$equal: [{$length: [$value]}, 3]}}
      ratio: {type: float, validation: {$less_than: [$value, 1.0]}}
      name: {type: string, constraints: [pattern: "[a-z]{2,2048}"]}
      release: {type: version, validation: {$has_entry: [[1.10, 2.0], $value]}}
      sizes: {type: scalar-unit.size, validation: {$has_any_entry: [[1 GB], [$value]]}}
      event: {type: string, constraints: [schema: '{"type": "object", "required": ["id"]}']}
      limits: {type: map, constraints: [schema: {properties: {cpu: {maximum: 4}}}]}
      page: {type: string, required: false, constraints: [schema: <schema/>]} # warning: reads only JSON Schema
      other: {type: map, required: false, constraints: [schema: '{"$ref": "file:///schema.json"}']} # warning: not a valid JSON Schema
service_template:
  node_templates:
    good:
      type: N
      properties: {key: AAEC, ratio: 0.5, name: abc, release: 2.0.0, sizes: 1000 MB, event: '{"id": 1}', limits: {cpu: 2}}
    bad:
      type: N
      properties:
        key: AAECAw== # warning: breaks the constraint
        ratio: .nan # warning: breaks the constraint
        name: a # warning: breaks the constraint
        release: "1.1" # fault: breaks the constraint
        sizes: 1 GB
        event: "{}" # warning: breaks the schema constraint: missing property 'id'
        limits: {cpu: 8} # warning: breaks the schema constraint: at '/cpu'
