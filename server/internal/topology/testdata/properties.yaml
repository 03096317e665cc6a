tosca_definitions_version: tosca_simple_yaml_1_3
data_types:
  Pool:
    properties:
      size: {type: integer, default: 4}
      label: {type: string, required: false}
node_types:
  Machine:
    derived_from: tosca.nodes.Compute
    properties:
      zone: {type: string}
      port: {type: integer, default: 22}
      limits: {type: map, default: {files: 1024}}
      rack: {type: string, required: false}
  Layer:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      port: {type: integer, default: 8080}
      zone: {type: string, required: false}
      note: {type: string, required: false}
      limits: {type: map, default: {threads: 8}}
      pool: {type: Pool, default: {}}
    capabilities:
      host: tosca.capabilities.Compute
topology_template:
  node_templates:
    vm:
      type: Machine
      properties: {zone: north}
      capabilities:
        os: {properties: {distribution: debian}}
    layer10:
      type: Layer
      properties: {port: 9000, limits: {memory: 2}}
      requirements: [{host: layer2}]
    layer2:
      type: Layer
      properties: {flag: "TRUE", csv: "a, b ,c", pairs: "A=1, B = x=y", list: [1, two], word: maybe}
      requirements: [{host: vm}]
#> nodes => layer2 layer10 vm
#> hosts layer10 => layer2 vm
#> hosted vm => layer2 layer10
#> hosted layer10 =>
#> hosts layer1 => error: node "layer1" does not exist; did you mean "layer10"?
#> property layer10 port => 9000
#> source layer10 port => layer10 line 34 via []
#> property layer2 port => 8080
#> source layer2 port => layer2 line 18 via [] type Layer
#> property layer10 zone => "north"
#> source layer10 zone => vm line 29 via [layer2 vm]
#> property layer10 note => ""
#> property layer10 rack => ""
#> property layer10 unknown => nothing
#> property layer10 limits memory => 2
#> property layer10 limits threads => 8
#> property layer10 limits files => 1024
#> property layer10 limits other => nothing
#> property layer10 pool size => 4
#> property layer10 pool label => ""
#> property layer10 list 1 => "two"
#> property layer10 list 2 => nothing
#> property layer10 list -1 => nothing
#> property layer10 @os distribution => "debian"
#> property layer10 @os unknown => nothing
#> as layer2 string port => "8080"
#> as layer2 string unknown => ""
#> as layer2 string list => "[1,\"two\"]"
#> mandatory layer2 string note => error: ...property "note" of node "layer2" is mandatory, but has no value
#> mandatory layer2 string unknown => error: property "unknown" of node "layer2" is mandatory, but has no value
#> as layer2 bool flag => true
#> as layer2 bool note => false
#> as layer2 bool unknown => false
#> as layer2 bool word => error: t.yaml:38:...is not a boolean...
#> as layer2 string_list csv => ["a", "b", "c"]
#> as layer2 string_list list => ["1", "two"]
#> as layer2 string_list note => []
#> as layer2 string_list limits => error: ...is a map...
#> as layer2 key_values pairs => {A: "1", B: "x=y"}
#> as layer2 key_values limits => {threads: "8"}
#> as layer2 key_values csv => error: ...item 1 has no "="
#> as layer2 number port => error: as is "number", but must be...
