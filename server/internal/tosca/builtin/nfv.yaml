# The later draft of the Simple Profile for NFV, version 1.0.

dsl_definitions:
  - &text {type: string}
  - &optional_text {type: string, required: false}
  - &flag {type: boolean}
  - &optional_flag {type: boolean, required: false}
  - &optional_integer {type: integer, required: false}
  - &optional_text_map {type: map, entry_schema: string, required: false}
  - &layer_protocol
    type: string
    constraints: [valid_values: [ethernet, mpls, odu2, ipv4, ipv6, pseudo_wire]]

data_types:
  tosca.datatypes.nfv.L2AddressData: {derived_from: Root}
  tosca.datatypes.nfv.L3AddressData:
    derived_from: Root
    properties:
      ip_address_assignment: *flag
      floating_ip_activated: *flag
      ip_address_type: {type: string, required: false, constraints: [valid_values: [ipv4, ipv6]]}
      number_of_ip_address: *optional_integer
  tosca.datatypes.nfv.AddressData:
    derived_from: Root
    properties:
      address_type: {type: string, constraints: [valid_values: [mac_address, ip_address]]}
      l2_address_data: {type: L2AddressData, required: false}
      l3_address_data: {type: L3AddressData, required: false}
  tosca.datatypes.nfv.VirtualNetworkInterfaceRequirements:
    derived_from: Root
    properties:
      name: *optional_text
      description: *optional_text
      support_mandatory: *optional_flag
      requirement: {type: any}
  tosca.datatypes.nfv.ConnectivityType:
    derived_from: Root
    properties:
      layer_protocol: *layer_protocol
      flow_pattern: *optional_text
  tosca.datatypes.nfv.RequestedAdditionalCapability:
    derived_from: Root
    properties:
      support_mandatory: *flag
      min_requested_additional_capability_version: *optional_text
      preferred_requested_additional_capability_version: *optional_text
      requested_additional_capability_name: *optional_text
      request_additional_capability_name: *optional_text # ARIA's spelling
      target_performance_parameters: {type: map, entry_schema: string}
  tosca.datatypes.nfv.VirtualMemory:
    derived_from: Root
    properties:
      virtual_mem_size: {type: scalar-unit.size}
      virtual_mem_oversubscription_policy: *optional_text
      numa_enabled: *optional_flag
  tosca.datatypes.nfv.VirtualCpuPinning:
    derived_from: Root
    properties:
      cpu_pinning_policy: {type: string, required: false, constraints: [valid_values: [static, dynamic]]}
      cpu_pinning_map: *optional_text_map
  tosca.datatypes.nfv.VirtualCpu:
    derived_from: Root
    properties:
      cpu_architecture: *optional_text
      num_virtual_cpu: {type: integer}
      virtual_cpu_clock: {type: scalar-unit.frequency, required: false}
      virtual_cpu_oversubscription_policy: *optional_text
      virtual_cpu_pinning: {type: VirtualCpuPinning, required: false}
  tosca.datatypes.nfv.VnfcConfigurableProperties:
    derived_from: Root
    properties:
      additional_vnfc_configurable_properties: *optional_text_map

capability_types:
  tosca.capabilities.nfv.VirtualBindable: {derived_from: Node}
  tosca.capabilities.nfv.VirtualLinkable: {derived_from: Node}
  tosca.capabilities.nfv.VirtualStorage: {derived_from: Root}
  tosca.capabilities.nfv.Metric: {derived_from: Endpoint}
  tosca.capabilities.nfv.VirtualCompute:
    derived_from: Root
    properties:
      requested_additional_capabilities: {type: map, entry_schema: RequestedAdditionalCapability, required: false}
      virtual_memory: {type: VirtualMemory}
      virtual_cpu: {type: VirtualCpu}

relationship_types:
  tosca.relationships.nfv.VirtualBindsTo: {derived_from: DependsOn}
  tosca.relationships.nfv.VirtualLinksTo: {derived_from: DependsOn}
  tosca.relationships.nfv.Monitor: {derived_from: ConnectsTo}
  tosca.relationships.nfv.VDU.AttachedTo:
    derived_from: Root
    properties:
      location: *optional_text

node_types:
  tosca.nodes.nfv.VDU.Compute:
    derived_from: Compute
    properties:
      name: *text
      description: *text
      boot_order: {type: list, entry_schema: string, required: false}
      nfvi_constraints: {type: list, entry_schema: string, required: false}
      configurable_properties: {type: map, entry_schema: VnfcConfigurableProperties}
    capabilities:
      virtual_compute: VirtualCompute
      virtual_binding: VirtualBindable
      monitoring_parameter: Metric
    requirements:
      - virtual_storage:
          capability: VirtualStorage
          node: VDU.VirtualStorage
          relationship: VDU.AttachedTo
          occurrences: [0, UNBOUNDED]
  tosca.nodes.nfv.VDU.VirtualStorage:
    derived_from: Root
    properties:
      type_of_storage: *text
      size_of_storage: {type: scalar-unit.size}
      rdma_enabled: *optional_flag
    capabilities:
      virtual_storage: VirtualStorage
  tosca.nodes.nfv.Cpd:
    derived_from: Root
    properties:
      layer_protocol: {<<: *layer_protocol, required: false}
      role: {type: string, required: false, constraints: [valid_values: [root, leaf]]}
      description: *optional_text
      address_data: {type: list, entry_schema: AddressData, required: false}
  tosca.nodes.nfv.VduCpd:
    derived_from: Cpd
    properties:
      bitrate_requirement: *optional_integer
      virtual_network_interface_requirements: {type: list, entry_schema: VirtualNetworkInterfaceRequirements, required: false}
    requirements:
      - virtual_link: {capability: VirtualLinkable, node: VnfVirtualLinkDesc, relationship: VirtualLinksTo, occurrences: [0, 1]}
      - virtual_binding: {capability: VirtualBindable, node: VDU.Compute, relationship: VirtualBindsTo}
  tosca.nodes.nfv.VnfVirtualLinkDesc:
    derived_from: Root
    properties:
      connectivity_type: {type: ConnectivityType}
      description: *optional_text
      test_access: {type: any, required: false} # a list in the draft, and a string in ARIA
      vl_flavours: {type: map, required: false}
    capabilities:
      virtual_linkable: VirtualLinkable

artifact_types:
  tosca.artifacts.nfv.SwImage: {derived_from: Deployment.Image}
