# Names that Alien4Cloud treats as normative, though OASIS does not have them.

capability_types:
  tosca.capabilities.Connectivity: {derived_from: Root}

relationship_types:
  tosca.relationships.Network: {derived_from: Root}
  tosca.relationships.AttachTo: {derived_from: AttachesTo}

node_types:
  tosca.nodes.Network:
    derived_from: Root
    properties:
      ip_version: {type: integer, required: false, default: 4, constraints: [valid_values: [4, 6]]}
      cidr: &optional_text {type: string, required: false}
      gateway_ip: *optional_text
      network_name: *optional_text
      network_id: *optional_text
    capabilities:
      connection: Connectivity
