tosca_definitions_version: tosca_simple_yaml_1_3
data_types:
  Disk:
    properties:
      size: {type: scalar-unit.size, default: 10 GB}
      mount: {type: string}
      cache: {type: Cache, default: {}}
  Cache:
    properties:
      mode: {type: string, default: write-back}
  Probe:
    properties:
      path: {type: string, default: /}
      host: {type: string, default: {get_attribute: [HOST, private_address]}}
node_types:
  App:
    properties:
      flavor: {type: string}
      port: {type: integer}
      mask: {type: integer}
      ratio: {type: float}
      debug: {type: boolean}
      release: {type: version}
      built: {type: timestamp}
      ports: {type: range}
      disks: {type: list, entry_schema: Disk}
      by_name: {type: map, entry_schema: {type: Disk}}
      probes: {type: list, entry_schema: Probe}
      login: {type: tosca.datatypes.Credential}
      owner: {type: string, default: nobody}
topology_template:
  node_templates:
    app:
      type: App
      properties:
        flavor: 02 # want app.flavor = "02"
        port: "080" # want app.port = 80
        mask: 0o22 # want app.mask = 18
        ratio: 2 # want app.ratio = 2.0
        debug: no # want app.debug = false
        release: 1.10 # want app.release = "1.10"
        built: 2024-5-7 9:30:00 +2 # want app.built = "2024-5-7 9:30:00 +2"
        ports: ["1", UNBOUNDED] # want app.ports = [1, "UNBOUNDED"]
        disks: [{mount: /data, size: null}] # want app.disks = [{mount: "/data", size: "10 GB", cache: {mode: "write-back"}}]
        by_name: {logs: {mount: 7, cache: {mode: none}}} # want app.by_name = {logs: {mount: "7", cache: {mode: "none"}, size: "10 GB"}}
        probes: [{}] # want app.probes = list(map("path", "/", "host", get_attribute(host, "private_address")))
        login: {token: secret} # want app.login = {token: "secret", token_type: "password"}
        owner: ~ # want app.owner = "nobody"
        extra: 1.10 # want app.extra = 1.1 # warning: which its type does not declare
