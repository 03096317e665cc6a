tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Machine:
    derived_from: tosca.nodes.Compute
    properties:
      colour: {type: string, default: grey}
    attributes:
      kernel: {type: string, default: stock}
  App:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      colour: {type: string, default: blue}
    attributes:
      workers: {type: integer}
      url:
        type: string
        default: {concat: ["http://", {get_attribute: [HOST, private_address]}, ":", {get_property: [SELF, api, port]}]}
    capabilities:
      api: tosca.capabilities.Endpoint
      site: tosca.capabilities.Endpoint
topology_template:
  substitution_mappings:
    node_type: App
    capabilities:
      api: [app, api]
  node_templates:
    vm:
      type: Machine
      capabilities:
        scalable: {properties: {default_instances: 2, max_instances: 5}}
    app:
      type: App
      requirements: [{host: vm}]
      capabilities:
        api: {properties: {port: 81}}
        site: {properties: {network_name: PUBLIC}}
#> attribute app 1 state => "initial"
#> attribute app 1 tosca_id => "app-1"
#> attribute app 1 tosca_name => "app"
#> attribute app 2 state => error: node "app" has no instance "2"; it has 0-1
#> attribute app 0 workers => waits: attribute "workers" of node "app" has not been reported for instance 0 or its hosts
#> attribute app 0 colour => "blue"
#> attribute app 0 kernel => "stock"
#> attribute app 1 url => waits: attribute "private_address" of node "vm" has not been reported for instance 1
#> report vm 1 {private_address: 10.0.0.2, public_address: 192.0.2.2, kernel: 6.10, state: started} => {kernel: "6.10", ...}
#> attribute app 1 url => "http://10.0.0.2:81"
#> attribute app 0 url => waits: ...instance 0
#> attribute app 1 kernel => "6.10"
#> attribute app 0 kernel => "stock"
#> attribute app 1 state => "initial"
#> attribute app 1 @api ip_address => "10.0.0.2"
#> attribute app 1 capabilities.site.ip_address => "192.0.2.2"
#> attribute app 0 @site ip_address => waits: attribute "public_address"...
#> attribute app 1 @api port => 81
#> report app 1 {capabilities.api.ip_address: 10.9.9.9, workers: "3", extra: {a: [x]}} => {..."10.9.9.9", extra: {a: ["x"]}, workers: 3}
#> attribute app 1 @api ip_address => "10.9.9.9"
#> attribute app 1 extra a 0 => "x"
#> report app 1 {workers: many} => error: ...attribute "workers" of node "app"...
#> report app 1 {state: []} => error: the state of an instance must be a word...
#> report app 1 {workers: null, state: stopped} => {..., extra: {a: ["x"]}, state: "stopped"}
#> attribute app 1 workers => waits: ...
#> names app => capabilities.api.ip_address extra state tosca_id tosca_name url workers
#> scale vm remove 1 => +[] -[1] = 1
#> names app => capabilities.api.ip_address state tosca_id tosca_name url workers
