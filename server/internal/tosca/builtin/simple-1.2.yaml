# The normative types as TOSCA 1.2 and 1.3 have them: hosts offer the Compute capability,
# and Compute and the storage nodes have abstract parents. The rest is in simple.yaml.

dsl_definitions:
  - &optional_text {type: string, required: false}
  - &optional_size {type: scalar-unit.size, required: false, constraints: [greater_or_equal: 0 MB]}

capability_types:
  tosca.capabilities.Container: {derived_from: Root}
  tosca.capabilities.Compute:
    derived_from: Container
    properties:
      name: *optional_text
      num_cpus: {type: integer, required: false, constraints: [greater_or_equal: 1]}
      cpu_frequency: {type: scalar-unit.frequency, required: false, constraints: [greater_or_equal: 0.1 GHz]}
      disk_size: *optional_size
      mem_size: *optional_size

node_types:
  tosca.nodes.Compute:
    derived_from: Abstract.Compute
    attributes:
      private_address: {type: string}
      public_address: {type: string}
      networks: {type: map, entry_schema: NetworkInfo}
      ports: {type: map, entry_schema: PortInfo}
    capabilities:
      host: Compute
      endpoint: Endpoint.Admin
      os: OperatingSystem
      scalable: Scalable
      binding: Bindable
    requirements:
      - local_storage: {capability: Attachment, node: BlockStorage, relationship: AttachesTo, occurrences: [0, UNBOUNDED]}
      # Alien4Cloud's addition.
      - network: {capability: Connectivity, occurrences: [0, UNBOUNDED]}
  tosca.nodes.SoftwareComponent:
    derived_from: Root
    properties:
      component_version: {type: version, required: false}
      admin_credential: {type: Credential, required: false}
    requirements:
      - host: {capability: Compute, node: Compute, relationship: HostedOn}
  tosca.nodes.WebServer:
    derived_from: SoftwareComponent
    capabilities:
      data_endpoint: Endpoint
      admin_endpoint: Endpoint.Admin
      host: Compute
  tosca.nodes.WebApplication:
    derived_from: Root
    properties:
      context_root: *optional_text
    capabilities:
      app_endpoint: Endpoint
    requirements:
      - host: {capability: Compute, node: WebServer, relationship: HostedOn}
  tosca.nodes.DBMS:
    derived_from: SoftwareComponent
    properties:
      root_password: *optional_text
      port: {type: integer, required: false}
    capabilities:
      host: Compute
  tosca.nodes.Database:
    derived_from: Root
    properties:
      name: {type: string}
      port: {type: integer, required: false}
      user: *optional_text
      password: *optional_text
    capabilities:
      database_endpoint: Endpoint.Database
    requirements:
      - host: {capability: Compute, node: DBMS, relationship: HostedOn}
  tosca.nodes.Container.Runtime:
    derived_from: SoftwareComponent
    capabilities:
      host: Compute
      scalable: Scalable
  tosca.nodes.Container.Application:
    derived_from: Root
    requirements:
      - host: {capability: Compute, node: Container.Runtime, relationship: HostedOn}
      - storage: {capability: Storage, occurrences: [0, 1]}
      - network: {capability: Endpoint, occurrences: [0, 1]}
  tosca.nodes.Storage.ObjectStorage:
    derived_from: Abstract.Storage
    properties:
      maxsize: *optional_size
    capabilities:
      storage_endpoint: Endpoint
  tosca.nodes.Storage.BlockStorage:
    derived_from: Abstract.Storage
    properties:
      name: {required: false}
      size: {default: 1 MB, constraints: [greater_or_equal: 1 MB]}
      volume_id: *optional_text
      snapshot_id: *optional_text
    capabilities:
      attachment: Attachment
