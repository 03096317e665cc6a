tosca_definitions_version: tosca_simple_yaml_1_3
data_types:
  Database:
    properties:
      user: {type: string}
      ports: {type: list, entry_schema: integer, default: [5432, 5433]}
node_types:
  App:
    properties:
      owner: {type: string, default: nobody}
      port: {type: integer}
topology_template:
  inputs:
    port: {type: integer, default: 80}
    zones: {type: list, entry_schema: string}
    release: {type: version}
    note: {type: map}
    workers: {type: integer, constraints: [less_than: 10]}
    db: {type: Database, default: {user: shop}}
    owner: {type: string, required: false}
    password: {type: string} # warning: input "password" is required
    hen: {type: string, default: {get_input: egg}} # fault: needs itself
    egg: {type: string, default: {get_input: hen}}
  node_templates:
    app:
      type: App
      properties:
        owner: {get_input: owner} # want app.owner = "nobody"
        port: {get_input: [db, ports, 1]} # want app.port = 5433
  outputs:
    port: {value: {get_input: port}} # want output port = 8443
    zones: {value: {get_input: zones}} # want output zones = ["a", "2"]
    release: {value: {get_input: release}} # want output release = "1.10"
    note: {value: {get_input: note}} # want output note = {get_input: "port"}
