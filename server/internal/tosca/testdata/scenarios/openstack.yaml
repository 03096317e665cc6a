tosca_definitions_version: tosca_simple_yaml_1_0
node_types:
  tosca.capabilities.Mail: # warning: move it to capability_types
    derived_from: tosca.capabilities.Endpoint
    properties:
      quota: {type: integer}
  tosca.capabilities.Relay: # Its parent is a node type, so its name alone does not move it.
    derived_from: tosca.nodes.Root
    capabilities:
      mail: tosca.capabilities.Mail
topology_template:
  node_templates:
    relay:
      type: tosca.capabilities.Relay
      capabilities:
        mail:
          properties:
            quota: "20" # want relay/mail.quota = 20
    address:
      type: tosca.nodes.network.FloatingIP
      properties:
        floating_network: 7 # want address.floating_network = "7"
      requirements:
        - link: nic
    nic:
      type: Port
      requirements: [link: lan, binding: vm]
    lan: {type: tosca.nodes.network.Network}
    vm: {type: Compute}
