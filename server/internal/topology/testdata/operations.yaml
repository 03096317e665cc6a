tosca_definitions_version: tosca_simple_yaml_1_3
relationship_types:
  Joins:
    derived_from: ConnectsTo
    properties: {pool: {type: integer, default: 4}}
    attributes: {session: {type: integer}}
    interfaces:
      Configure:
        add_target:
          implementation: join.sh
          inputs: {TO: {get_attribute: [TARGET, tosca_id]}, POOL: {get_property: [SELF, pool]}}
node_types:
  Base:
    derived_from: SoftwareComponent
    properties: {port: {type: integer, default: 80}}
    attributes: {pid: {type: string, default: {get_operation_output: [SELF, Standard, start, PID]}}}
    artifacts: {starter: {type: Bash, file: start.sh}}
    interfaces:
      tosca.interfaces.node.lifecycle.Standard:
        inputs: {PORT: {type: string, default: {get_property: [SELF, port]}}}
        start: starter
        create: {implementation: base.sh, inputs: {MODE: {type: string, default: slow}, KEY: {type: string}}}
  App:
    derived_from: Base
    requirements:
      - peer:
          capability: Node
          relationship: {type: Joins, interfaces: {Configure: {add_target: {inputs: {ROLE: client}}}}}
          occurrences: [0, 2]
    interfaces:
      standard:
        operations:
          create:
            implementation: {primary: app.sh, dependencies: [starter, lib.sh]}
            outputs: {HOME: [SELF, home]}
topology_template:
  relationship_templates:
    wide: {type: Joins, properties: {pool: 9}}
  node_templates:
    vm: {type: Compute, capabilities: {scalable: {properties: {default_instances: 2, max_instances: 3}}}}
    db: {type: Base, requirements: [host: vm]}
    app:
      type: App
      properties: {port: 8080}
      requirements: [host: vm, peer: db, peer: {node: db, relationship: wide}]
      interfaces:
        Standard:
          create: {inputs: {MODE: 7, AT: {get_attribute: [HOST, private_address]}}}
#> warnings =>
#> order => vm | db | app
#> operations vm 0 =>
#> operations db 0 => Standard.create base.sh(PORT="80", MODE="slow", KEY=waits: it is declared without a value...) | Standard.start start.sh(PORT="80") PID[SELF pid]
#> report vm 1 {private_address: 10.0.0.2} => ...
#> operations app 1 => Standard.create app.sh+start.sh+lib.sh(PORT="8080", MODE="7", KEY=waits: ..., AT="10.0.0.2") HOME[SELF home] | Standard.start ...
#> operations app 0 => ...AT=waits: attribute "private_address" of node "vm" has not been reported for instance 0)...
#> operations app 0 >peer => Configure.add_target join.sh(TO="db-0", POOL=4, ROLE="client")
#> operations app 0 >peer,1,1 => Configure.add_target join.sh(TO="db-1", POOL=9, ROLE="client")
#> operations app 0 >pear => error: ...did you mean "peer"?
#> operations app 0 >peer,2 => error: requirement "peer" of node "app" has no index 2; its last is 1

# Each relationship of each instance has attributes of its own.
#> relate app 1 >peer,1 {state: started, session: "12"} => {session: 12, state: "started"}
#> relate app 1 >peer {session: many} => error: attribute "session" of requirement "peer" of node "app": an integer is needed...
#> relationship app 1 >peer,1 => (credential="", pool=9) (session=12, state="started", tosca_id=...
#> relationship app 0 >peer,1 => ...(session=waits: ...has not been reported for instance 0, state="initial"...
#> evaluate app 1 {get_attribute: [SELF, peer, 1, session]} => 12
#> evaluate app 1 {get_attribute: [SELF, peer, 0, state]} => "initial"
#> evaluate app 1 {get_attribute: [wide, session]} => 12
#> evaluate app 1 >peer,1 {$sum: [{$get_attribute: [SELF, session]}, $node_index]} => 13
#> evaluate app 1 {get_property: [SELF, prot]} => waits: node "app" has no property "prot"; did you mean "port"?
#> evaluate app 1 {get_proprety: [SELF, port]} => ...did you mean "get_property"?
#> evaluate app 1 {get_property: [bd, port]} => error: ...did you mean "db"?
#> report vm 0 {capabilities.endpont.ip_address: x} => ...node "vm" has no capability "endpont"; did you mean "endpoint"?

# They go with their instance, or when the requirement is pointed elsewhere.
#> update {node: db, relationship -> {node: vm, relationship =>
#> update {node: vm, relationship -> {node: db, relationship =>
#> evaluate app 1 {get_attribute: [SELF, peer, 1, state]} => "initial"
#> preview port: 8080 -> port: 81 => changed app +[] -[] operations.Standard.create.inputs.PORT: 8080 to 81 operations.Standard.start.inputs.PORT: 8080 to 81 properties.port: 8080 to 81
#> preview [HOST, private_address] -> [HOST, public_address] => changed app +[] -[] operations.Standard.create.inputs.AT: get_attribute(HOST, private_address) to get_attribute(HOST, public_address)
#> preview base.sh -> new.sh => changed db +[] -[] operations.Standard.create: base.sh to new.sh
