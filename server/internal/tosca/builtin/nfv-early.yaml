# The early draft of the Simple Profile for NFV, which OpenStack Tacker used.

capability_types:
  tosca.capabilities.nfv.VirtualLinkable: {derived_from: Linkable}
  tosca.capabilities.nfv.VirtualBindable: {derived_from: Bindable}
  tosca.capabilities.nfv.Metric: {derived_from: Root}
  tosca.capabilities.nfv.Forwarder: {derived_from: Root}
  tosca.capabilities.nfv.HA: {derived_from: Root}
  tosca.capabilities.nfv.HA.ActiveActive: {derived_from: HA}
  tosca.capabilities.nfv.HA.ActivePassive: {derived_from: HA}

relationship_types:
  tosca.relationships.nfv.VirtualLinksTo: {derived_from: LinksTo}
  tosca.relationships.nfv.VirtualBindsTo: {derived_from: BindsTo}
  tosca.relationships.nfv.Monitor: {derived_from: ConnectsTo}
  tosca.relationships.nfv.ForwardsTo: {derived_from: Root}
  tosca.relationships.nfv.HA: {derived_from: Root}

node_types:
  tosca.nodes.nfv.VNF:
    derived_from: Root
    properties:
      id: &text {type: string}
      vendor: *text
      version: {type: version}
    requirements:
      - virtualLink: &link {capability: VirtualLinkable, node: VL, relationship: VirtualLinksTo}
  tosca.nodes.nfv.VDU:
    derived_from: Compute
    capabilities:
      high_availability: HA
      virtualbinding: VirtualBindable
      monitoring_parameter: Metric
    requirements:
      - high_availability: {capability: HA, node: VDU, relationship: HA, occurrences: [0, 1]}
  tosca.nodes.nfv.CP:
    derived_from: Port
    properties:
      type: {type: string, required: false}
    attributes:
      address: *text
    requirements:
      - virtualLink: *link
      - virtualBinding: {capability: VirtualBindable, node: VDU, relationship: VirtualBindsTo}
  tosca.nodes.nfv.VL:
    derived_from: Network
    properties:
      vendor: *text
    capabilities:
      virtual_linkable: VirtualLinkable
  tosca.nodes.nfv.VL.ELine: {derived_from: VL}
  tosca.nodes.nfv.VL.ELAN: {derived_from: VL}
  tosca.nodes.nfv.VL.ETree: {derived_from: VL}
  tosca.nodes.nfv.FP:
    derived_from: Root
    properties:
      policy: {type: string, required: false}
    requirements:
      - forwarder: {capability: Forwarder, relationship: ForwardsTo, occurrences: [1, UNBOUNDED]}

group_types:
  tosca.groups.nfv.VNFFG:
    derived_from: Root
    properties:
      vendor: *text
      version: *text
      number_of_endpoints: {type: integer}
      dependent_virtual_link: &texts {type: list, entry_schema: string}
      connection_point: *texts
      constituent_vnfs: *texts
