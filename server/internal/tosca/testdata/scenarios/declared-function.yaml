tosca_definitions_version: tosca_2_0
functions:
  union:
    signatures: [{arguments: [string, string], result: string}]
node_types:
  Label:
    properties:
      own: {type: string}
      standard: {type: string}
service_template:
  node_templates:
    label:
      type: Label
      properties:
        own: {$union: [a, b]} # want label.own = deferred $union
        standard: {$concat: [a, b]} # want label.standard = "ab"
