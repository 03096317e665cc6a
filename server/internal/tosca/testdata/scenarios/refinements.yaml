tosca_definitions_version: tosca_simple_yaml_1_2
data_types:
  Mount:
    properties:
      type: {type: string}
capability_types:
  Metrics:
    derived_from: tosca.capabilities.Endpoint
    properties:
      interval: {type: integer, default: 15}
node_types:
  Base:
    properties:
      port: {type: integer, default: 80, constraints: [less_than: 1024]}
      name: {type: string, required: false}
      mount: {type: Mount, required: false}
      size: {type: integer, default: 5}
    capabilities:
      api:
        type: tosca.capabilities.Endpoint
        properties:
          protocol: http
          port: {default: 8080}
  Derived:
    derived_from: Base
    properties:
      port: {description: Only described anew.}
      name: 7
      mount: {type: nfs}
      size: {type: string}
    capabilities:
      api: Metrics
topology_template:
  node_templates:
    app:
      type: Derived
      attributes:
        name: {description: The long form., value: 8}
    # want app.port = 80
    # want app.name = "7"
    # want app@name = "8"
    # want app.mount = {type: "nfs"}
    # want app.size = "5"
    # want app/api.protocol = "http"
    # want app/api.port = 8080
    # want app/api.interval = 15
    high: {type: Derived, properties: {port: 8080}} # fault: less_than
