tosca_definitions_version: tosca_simple_yaml_1_3
relationship_types:
  Uses:
    derived_from: tosca.relationships.ConnectsTo
    properties:
      timeout: {type: integer, default: 30}
      route: {type: string, default: {concat: [{get_property: [SOURCE, label]}, ">", {get_property: [TARGET, label]}]}}
node_types:
  Part:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      label: {type: string}
      note: {type: string, required: false}
      retries: {type: integer, required: false}
      port_text: {type: string, required: false}
    capabilities:
      host: tosca.capabilities.Compute
      api: tosca.capabilities.Endpoint
    requirements:
      - backend: {capability: tosca.capabilities.Endpoint, relationship: Uses, occurrences: [0, UNBOUNDED]}
topology_template:
  node_templates:
    vm:
      type: tosca.nodes.Compute
      capabilities:
        host: {properties: {num_cpus: 4}}
        os: {properties: {type: linux}}
    db:
      type: Part
      properties: {label: db, lonely: {get_property: [SELF, backend, port]}}
      capabilities: {api: {properties: {port: 5432}}}
      requirements: [{host: vm}]
    cache:
      type: Part
      properties: {label: cache}
      capabilities: {api: {properties: {port: 6379}}}
      requirements: [{host: vm}]
    web:
      type: Part
      requirements: [{host: cache}, {backend: db}, {backend: cache}]
      properties:
        label: web
        os: {get_property: [HOST, os, type]}
        far: {get_property: [HOST, host, num_cpus]}
        timeout: {get_property: [SELF, backend, timeout]}
        route: {get_property: [SELF, backend, 1, route]}
        port_text: {get_property: [SELF, backend, port]}
        second: {get_property: [SELF, backend, 1, port]}
        third: {get_property: [SELF, backend, 2, port]}
        target: {get_property: [SELF, backend, label]}
        padded: {concat: ["<", {get_property: [SELF, note]}, ">"]}
        retries: {get_property: [db, retries]}
        parts: {get_nodes_of_type: Part}
        deep: {ports: [{get_property: [db, api, port]}, 1]}
        login: {user: admin, token: {get_secret: [vault/web]}}
        secret: {get_secret: [vault/web]}
        address: {get_attribute: [vm, private_address]}
        via: {get_property: [REQ_TARGET, backend, label]}
        via_capability: {get_property: [REQ_TARGET, backend, port]}
        typo: {get_property: [db, lable]}
#> property web os => "linux"
#> property web far => 4
#> property web timeout => 30
#> property web route => "web>cache"
#> property web port_text => "5432"
#> property web second => 6379
#> property web third => waits: requirement "backend" of node "web" is not connected
#> property db lonely => waits: requirement "backend" of node "db" is not connected
#> property web target => "db"
#> property web via => "db"
#> property web via_capability => 5432
#> property web padded => "<>"
#> property web retries => ""
#> property web parts => ["cache", "db", "web"]
#> property web deep => {ports: [5432, 1]}
#> property web deep ports 0 => 5432
#> property web login user => "admin"
#> property web login token => waits: Berth does not evaluate get_secret...
#> property web login => waits: Berth does not evaluate get_secret...
#> property web secret => waits: Berth does not evaluate get_secret...
#> report web 0 {secret: opened} => ...
#> property web secret => "opened"
#> property web address => waits: attribute "private_address" of node "vm"...
#> report vm 0 {private_address: 10.0.0.1} => ...
#> property web address => "10.0.0.1"
#> warnings => ...60: property "typo" of node "web" has no value: node "db" has no property "lable"; did you mean "label"?
