tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Database: {derived_from: Database}
  tosca.nodes.SoftwareComponent:
    properties:
      vendor: {type: string, default: ours}
topology_template:
  node_templates:
    vm: {type: "tosca:Compute"}
    # want vm = tosca.nodes.Compute < tosca.nodes.Abstract.Compute < tosca.nodes.Root
    disk: {type: tosca.nodes.BlockStorage}
    # want disk = tosca.nodes.Storage.BlockStorage < tosca.nodes.Abstract.Storage < tosca.nodes.Root
    web: {type: WebServer}
    # want web = tosca.nodes.WebServer < tosca.nodes.SoftwareComponent
    # want web.vendor = "ours"
    dbms: {type: DBMS}
    db: {type: Database, properties: {name: orders}, requirements: [host: dbms]}
    # want db = Database < tosca.nodes.Database < tosca.nodes.Root
