tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Shop:
    derived_from: Root
    properties: {city: {type: string}}
    attributes: {tills: {type: list}}
  App:
    derived_from: SoftwareComponent
    properties: {port: {type: integer, default: 80}}
    attributes:
      address: {type: string, default: {get_attribute: [HOST, private_address]}}
      url: {type: string, default: {concat: [{get_attribute: [SELF, address]}, ":", {get_property: [SELF, port]}]}}
topology_template:
  inputs:
    cities: {type: list, default: [lima, quito, cusco]}
    unread: {type: string}
  node_templates:
    shop:
      type: Shop
      occurrences: [1, 5]
      instance_count: 3
      properties: {city: {get_input: [cities, INDEX]}}
    vm: {type: Compute, occurrences: [2, UNBOUNDED]}
    app: {type: App, requirements: [host: vm, dependency: [shop, INDEX]]}
#> scaling shop => {1 3 5}
#> attribute shop 2 city => "cusco"
#> instances app => 0-1
#> targets app 1 dependency => 1
#> scale shop to 6 => error: ...above its maximum of 5
#> evaluate app 0 {get_input: unread} => waits: input "unread" is required, and has neither a value nor a default

# A number after an attribute that is no list picks the instance.
#> report vm 1 {private_address: 10.0.0.2} => ...
#> evaluate shop 0 {get_attribute: [vm, private_address, 1]} => "10.0.0.2"
#> evaluate shop 0 {get_attribute: [vm, private_address, 0]} => waits: attribute "private_address" of node "vm" has not been reported for instance 0
#> evaluate shop 0 {get_attribute: [vm, private_address, 2]} => waits: node "vm" has no instance at the index 2
#> evaluate shop 0 {get_attribute: [vm, endpoint, protocol, 1]} => "tcp"
#> report shop 1 {tills: [a, b]} => ...
#> evaluate app 0 {get_attribute: [shop, tills, 1]} => waits: attribute "tills.1" of node "shop" has not been reported for instance 0

# The source of a function names where its parts came from.
#> reads app 1 url => vm[1] line 0, app[0] line 9
