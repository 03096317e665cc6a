tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    a: {type: Root, requirements: [dependency: b]}
    b: {type: Root, requirements: [dependency: peers, dependency: c]}
    c: {type: Root, requirements: [dependency: d]}
    d: {type: Root, requirements: [dependency: b]}
    peers: {type: Root, requirements: [dependency: peers]}
#> warnings => 5: node "b" requires itself, so there is no order of creation: "b" needs "c" needs "d" needs "b"
#> order => error: ..."b" needs "c" needs "d" needs "b"
#> update d: {type: Root, requirements: [dependency: b] -> d: {type: Root, requirements: [] =>
#> order => d peers | c | b | a
