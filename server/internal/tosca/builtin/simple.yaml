# The normative types that every version of the TOSCA Simple Profile has alike, and those
# that later versions added. simple-1.0.yaml and simple-1.2.yaml hold the ones that differ.
# Only what Berth answers from is stated: parents, properties, attributes, capabilities,
# requirements and the names of operations.

dsl_definitions:
  - &text {type: string}
  - &optional_text {type: string, required: false}
  - &optional_texts {type: list, entry_schema: string, required: false}
  - &optional_port {type: PortDef, required: false}
  - &optional_port_range {type: range, required: false, constraints: [in_range: [1, 65535]]}
  - &any_number [0, UNBOUNDED]

data_types:
  tosca.datatypes.Root: {}
  tosca.datatypes.json: {derived_from: string}
  tosca.datatypes.xml: {derived_from: string}
  tosca.datatypes.Credential:
    derived_from: Root
    properties:
      protocol: *optional_text
      token_type: {type: string, default: password}
      token: *text
      keys: {type: map, entry_schema: string, required: false}
      user: *optional_text
  tosca.datatypes.TimeInterval:
    derived_from: Root
    properties:
      start_time: {type: timestamp}
      end_time: {type: timestamp}
  tosca.datatypes.network.NetworkInfo:
    derived_from: Root
    properties:
      network_name: *optional_text
      network_id: *optional_text
      addresses: *optional_texts
  tosca.datatypes.network.PortInfo:
    derived_from: Root
    properties:
      port_name: *optional_text
      port_id: *optional_text
      network_id: *optional_text
      mac_address: *optional_text
      addresses: *optional_texts
  tosca.datatypes.network.PortDef:
    derived_from: integer
    constraints: [in_range: [1, 65535]]
  tosca.datatypes.network.PortSpec:
    derived_from: Root
    properties:
      protocol: {type: string, default: tcp, constraints: [valid_values: [udp, tcp, igmp]]}
      target: *optional_port
      target_range: *optional_port_range
      source: *optional_port
      source_range: *optional_port_range

capability_types:
  tosca.capabilities.Root: {}
  tosca.capabilities.Node: {derived_from: Root}
  tosca.capabilities.Attachment: {derived_from: Root}
  tosca.capabilities.Network: {derived_from: Root, properties: {name: *optional_text}}
  tosca.capabilities.Storage: {derived_from: Root, properties: {name: *optional_text}}
  tosca.capabilities.network.Bindable: {derived_from: Node}
  tosca.capabilities.network.Linkable: {derived_from: Node}
  tosca.capabilities.Endpoint:
    derived_from: Root
    properties:
      protocol: {type: string, default: tcp}
      port: *optional_port
      secure: {type: boolean, required: false, default: false}
      url_path: *optional_text
      port_name: *optional_text
      network_name: {type: string, required: false, default: PRIVATE}
      initiator: {type: string, required: false, default: source, constraints: [valid_values: [source, target, peer]]}
      ports: {type: map, entry_schema: PortSpec, required: false, constraints: [min_length: 1]}
    attributes:
      ip_address: *text
  tosca.capabilities.Endpoint.Public:
    derived_from: Endpoint
    properties:
      network_name: {default: PUBLIC, constraints: [equal: PUBLIC]}
      floating: {type: boolean, default: false}
      dns_name: *optional_text
  tosca.capabilities.Endpoint.Admin:
    derived_from: Endpoint
    properties:
      secure: {default: true, constraints: [equal: true]}
  tosca.capabilities.Endpoint.Database: {derived_from: Endpoint}
  tosca.capabilities.OperatingSystem:
    derived_from: Root
    properties:
      architecture: *optional_text
      type: *optional_text
      distribution: *optional_text
      version: {type: version, required: false}
  tosca.capabilities.Scalable:
    derived_from: Root
    properties:
      min_instances: {type: integer, default: 1}
      max_instances: {type: integer, default: 1}
      default_instances: {type: integer, required: false}

relationship_types:
  tosca.relationships.Root:
    interfaces:
      Configure: {type: Configure}
    attributes:
      tosca_id: *text
      tosca_name: *text
      state: {type: string, default: initial}
  tosca.relationships.DependsOn: {derived_from: Root}
  tosca.relationships.HostedOn: {derived_from: Root}
  tosca.relationships.ConnectsTo:
    derived_from: Root
    properties:
      credential: {type: Credential, required: false}
  tosca.relationships.AttachesTo:
    derived_from: Root
    properties:
      location: {type: string, constraints: [min_length: 1]}
      device: *optional_text
    attributes:
      device: *text
  tosca.relationships.RoutesTo: {derived_from: ConnectsTo}
  tosca.relationships.network.LinksTo: {derived_from: DependsOn}
  tosca.relationships.network.BindsTo: {derived_from: DependsOn}

node_types:
  tosca.nodes.Root:
    interfaces:
      Standard: {type: Standard}
    attributes:
      tosca_id: *text
      tosca_name: *text
      state: {type: string, default: initial}
    capabilities:
      feature: Node
    requirements:
      - dependency: {capability: Node, node: Root, relationship: DependsOn, occurrences: *any_number}
  tosca.nodes.Abstract.Compute:
    derived_from: Root
    capabilities:
      host: Compute
  tosca.nodes.Abstract.Storage:
    derived_from: Root
    properties:
      name: *text
      size: {type: scalar-unit.size, default: 0 MB, constraints: [greater_or_equal: 0 MB]}
  tosca.nodes.LoadBalancer:
    derived_from: Root
    properties:
      algorithm: *optional_text
    capabilities:
      client: Endpoint.Public
    requirements:
      - application: {capability: Endpoint, relationship: RoutesTo, occurrences: *any_number}
  tosca.nodes.network.Network:
    derived_from: Root
    properties:
      ip_version: {type: integer, required: false, default: 4, constraints: [valid_values: [4, 6]]}
      cidr: *optional_text
      start_ip: *optional_text
      end_ip: *optional_text
      gateway_ip: *optional_text
      network_name: *optional_text
      network_id: *optional_text
      segmentation_id: *optional_text
      network_type: *optional_text
      physical_network: *optional_text
      dhcp_enabled: {type: boolean, required: false, default: true}
    attributes:
      segmentation_id: *text
    capabilities:
      link: Linkable
  tosca.nodes.network.Port:
    derived_from: Root
    properties:
      ip_address: *optional_text
      order: {type: integer, default: 0, constraints: [greater_or_equal: 0]}
      is_default: {type: boolean, required: false, default: false}
      ip_range_start: *optional_text
      ip_range_end: *optional_text
    attributes:
      ip_address: *text
    requirements:
      - link: {capability: Linkable, relationship: LinksTo}
      - binding: {capability: Bindable, relationship: BindsTo}

artifact_types:
  tosca.artifacts.Root: {}
  tosca.artifacts.File: {derived_from: Root}
  tosca.artifacts.template: {derived_from: Root}
  tosca.artifacts.Deployment: {derived_from: Root}
  tosca.artifacts.Deployment.Image: {derived_from: Deployment}
  tosca.artifacts.Deployment.Image.VM: {derived_from: Deployment.Image}
  tosca.artifacts.Implementation: {derived_from: Root}
  tosca.artifacts.Implementation.Bash: {derived_from: Implementation, file_ext: [sh]}
  tosca.artifacts.Implementation.Python: {derived_from: Implementation, file_ext: [py]}

interface_types:
  tosca.interfaces.Root: {}
  tosca.interfaces.node.lifecycle.Standard:
    derived_from: Root
    operations: {create: {}, configure: {}, start: {}, stop: {}, delete: {}}
  tosca.interfaces.relationship.Configure:
    derived_from: Root
    operations:
      pre_configure_source: {}
      pre_configure_target: {}
      post_configure_source: {}
      post_configure_target: {}
      add_target: {}
      add_source: {}
      target_changed: {}
      remove_target: {}
      remove_source: {}

group_types:
  tosca.groups.Root: {}

policy_types:
  tosca.policies.Root: {}
  tosca.policies.Placement: {derived_from: Root}
  tosca.policies.Scaling: {derived_from: Root}
  tosca.policies.Update: {derived_from: Root}
  tosca.policies.Performance: {derived_from: Root}
