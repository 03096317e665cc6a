tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  App:
    properties:
      port: {type: integer, required: false}
      settings: {type: map, required: false}
topology_template:
  inputs:
    zone: {type: string, default: eu-west-1}
    base: {type: integer, default: 80}
  node_templates:
    app:
      type: App
      properties:
        port: {concat: [{get_input: base}, 80]} # want app.port = 8080
        settings:
          region: {token: [{get_input: zone}, "-", 1]}
          release: {join: [[1.10, 0], .]}
          {concat: [zone, _id]}: [{token: ["a:b;c", ";:", 2]}]
        # want app.settings = {region: "west", release: "1.10.0", zone_id: ["c"]}
    later:
      type: App
      properties:
        port: {get_secret: [/ports/app]} # want later.port = deferred get_secret
        settings: {peers: {get_nodes_of_type: Compute}} # want later.settings = map("peers", get_nodes_of_type("tosca.nodes.Compute"))
    wrong:
      type: App
      properties:
        port: {get_input: zone} # fault: an integer is needed, not "eu-west-1"
        settings:
          a: {get_input: zon} # fault: did you mean "zone"?
          b: {get_property: [ap, port]} # fault: did you mean "app"?
          c: {token: [a-b, "-", 2]} # fault: there is no token 2
          d: {token: [a-b]} # fault: takes 3 arguments, not 1
          e: {get_property: port} # fault: needs a node
          f: {get_input: [base, x]} # fault: looks for a key
