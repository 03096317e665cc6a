- name: the result is checked after merging and filling
  interpolate: true
  base: "port: none"
  overrides: [{text: "port: ${node.db.properties.port}"}]
  schema: '{"properties": {"port": {"$ref": "#/$defs/port"}}, "$defs": {"port": {"type": "integer"}}}'
  want: "port: 5432\n"

- name: every violation is reported, at the layer that wrote it
  base: "port: 80\nhosts: [a]\n"
  overrides: [{text: "hosts: [a, 2]\nextra: 1"}]
  schema: |
    required: [name]
    additionalProperties: false
    properties:
      port: {minimum: 443}
      hosts: {items: {type: string}}
  error: |
    cannot render "app.yaml"
    app.yaml:1:1: .: additional properties 'extra' not allowed
    app.yaml:1:1: .: missing property 'name'
    app.yaml:1:7: port: minimum: got 80, want 443
    o1.yaml:1:12: hosts[1]: got number, want string

- name: a base that keeps its bytes is checked too
  base: "port: 80"
  schema: "properties: {port: {type: string}}"
  error: "port: got number, want string"

- name: integers are compared exactly
  base: "id: 9007199254740993"
  schema: "properties: {id: {const: 9007199254740992}}"
  error: "app.yaml:1:5: id: "

- name: NaN is no number to a schema
  base: "x: .nan"
  schema: "properties: {x: {type: number, minimum: 0}}"
  error: "x: got string, want number"

- name: a schema opens no file
  schema: '{"$ref": "file:///nowhere/schema.json"}'
  error: a schema may refer only to itself, and this one refers to "file:///nowhere/schema.json"

- name: nor a neighbour
  schema: '{"$ref": "other.json"}'
  error: this one refers to "other.json"

- name: an invalid schema
  schema: "properties:\n  a: {minimum: low}"
  error: "app.yaml[schema]:2:16: properties.a.minimum: got string, want number"

- name: a schema that refers to itself for ever
  schema: '{"$ref": "#"}'
  error: cycle

- name: patterns with a lookaround or a backreference pass
  base: "{name: web, pair: aa, x-a: 1}"
  schema: &lookaround |
    properties: {name: {pattern: '^(?!system-)\w[\w-]{0,2047}$'}, pair: {pattern: '^(.)\1$'}}
    patternProperties: {'(?<=x-)a': {type: integer}}
  want: "{name: web, pair: aa, x-a: 1}"

- name: and are checked
  base: "name: system-web\npair: ab\nx-a: b"
  schema: *lookaround
  error: |
    app.yaml:1:7: name: 'system-web' does not match pattern '^(?!system-)\\w[\\w-]{0,2047}$'
    app.yaml:2:7: pair: 'ab' does not match pattern '^(.)\\1$'
    app.yaml:3:6: x-a: got string, want integer

- name: a pattern that no engine takes
  schema: "pattern: '(a'"
  error: "app.yaml[schema]:1:10: pattern: "
