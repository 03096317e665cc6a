tosca_definitions_version: alien_dsl_1_2_0
template_name: shop
imports:
  - tosca-normative-types:1.0.0-ALIEN20
  - normative: <normative-types.yml>
node_types:
  App:
    abstract: true
    tags: {icon: app.png}
    properties:
      limits: {type: map, default: {ports: [80]}}
      a.b: {type: string, required: false}
      a: {type: string, required: false}
      workers: {type: integer, default: ""}
      mirror: {type: string, default: "", constraints: [pattern: "https://.+"]} # want app.mirror = ""
    attributes:
      pid: {get_operation_output: [SELF, Standard, start, PID]}
      first: {get_property: [SELF, "limits.ports[0]"]}
      dotted: {get_property: [SELF, a.b]}
      keyed: {get_property: [SELF, limits, a.c]}
      peer: {get_attribute: [REQ_TARGET, db, address]}
      picked: {get_input_nf: "sizes[1]"}
    requirements:
      - host: tosca.capabilities.Container
        relationship_type: tosca.relationships.HostedOn
        lower_bound: 1
        upper_bound: 1
      - db:
          type: tosca.capabilities.Node
          lower_bound: 0
          upper_bound: unbounded
topology_template:
  inputs:
    sizes: {type: list, value: [s, m], default: [l]}
  node_templates:
    net: {type: tosca.nodes.Network}
    vm:
      type: tosca.nodes.Compute
      capabilities: {host: {properties: {mem_size: ""}}} # want vm/host.mem_size = nothing
      requirements:
        - network: net
          relationship: tosca.relationships.Network
    app:
      type: App
      properties: {workers: 2}
      requirements:
        - hostedOnVm: {type_requirement: host, node: vm, capability: tosca.capabilities.Container}
        - toVm:
            type_requirement: db
            node: vm
            relationship: tosca.relationships.ConnectsTo
            properties: {credential: {token: 1}}
workflows: {install: {}}
# want vm>network = net/connection by tosca.relationships.Network
# want app>hostedOnVm = vm/host by tosca.relationships.HostedOn, hosts
# want app>toVm.credential = {token: "1", token_type: "password"}
# want app@pid = deferred get_operation_output
# want app@first = get_property(self, "limits", "ports", "0")
# want app@dotted = get_property(self, "a.b")
# want app@keyed = get_property(self, "limits", "a.c")
# want app@peer = get_attribute(self relationship[db] target[], "address")
# want app@picked = "m"
