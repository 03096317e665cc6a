tosca_definitions_version: tosca_2_0
data_types:
  Mass:
    derived_from: scalar
    data_type: integer
    units: {g: 1}
    prefixes: {"": 1, k: 1000, m: 0.001, M: 1000000}
  Parcel: {derived_from: Mass, validation: {$less_or_equal: [$value, 2 kg]}}
  Span:
    properties:
      low: {type: Mass}
      high: {type: Mass}
    validation: {$less_than: [{$value: [low]}, {$value: [high]}]}
node_types:
  Box:
    properties:
      weight: {type: Parcel, required: false}
      span: {type: Span, required: false}
      label: {type: string, required: false, validation: {$or: [$matches: [$value, "^x"], $has_suffix: [$value, z]]}}
      short: {type: string, required: false, validation: {$max_length: 2}}
      least: {type: integer, default: 2}
      most: {type: integer, required: false, validation: {$greater_or_equal: [$value, {$get_property: [SELF, least]}]}}
      seal: {type: bytes, required: false}
      open: {type: boolean, required: false}
      void: {type: nil}
service_template:
  node_templates:
    good: # warning: does not set the required property "void"
      type: Box
      properties:
        weight: {$sum: [1000 g, 1 kg]} # want good.weight = "2000 g"
        span: {low: 900 g, high: 1 KG}
        label: xy
        most: 2
        seal: aGk=
    bad:
      type: Box
      properties:
        weight: 1 Mg # fault: $less_or_equal
        span: {low: 1 kg, high: 900 g} # fault: $less_than
        label: yx # fault: $or
        short: abc # fault: $max_length
        most: 1 # fault: $greater_or_equal
        seal: not base64! # fault: base64
        open: yes # fault: true or false
        void: 0 # fault: null is needed
    worse: # warning: does not set the required property "void"
      type: Box
      properties:
        weight: 1.5 kg # fault: an integer is needed
        label: $value # fault: only in a validation
