# The normative types as TOSCA 1.0 and 1.1 have them: hosts offer the Container capability,
# and Compute and the storage nodes derive from Root. The rest is in simple.yaml.

dsl_definitions:
  - &optional_text {type: string, required: false}
  - &optional_size {type: scalar-unit.size, required: false, constraints: [greater_or_equal: 0 MB]}

capability_types:
  tosca.capabilities.Container:
    derived_from: Root
    properties:
      num_cpus: {type: integer, required: false, constraints: [greater_or_equal: 1]}
      cpu_frequency: {type: scalar-unit.frequency, required: false, constraints: [greater_or_equal: 0.1 GHz]}
      disk_size: *optional_size
      mem_size: *optional_size
  tosca.capabilities.Compute:
    derived_from: Container
    properties:
      name: *optional_text

node_types:
  tosca.nodes.Compute:
    derived_from: Root
    attributes:
      private_address: {type: string}
      public_address: {type: string}
      networks: {type: map, entry_schema: NetworkInfo}
      ports: {type: map, entry_schema: PortInfo}
    capabilities:
      host: Container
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
      - host: {capability: Container, node: Compute, relationship: HostedOn}
  tosca.nodes.WebServer:
    derived_from: SoftwareComponent
    capabilities:
      data_endpoint: Endpoint
      admin_endpoint: Endpoint.Admin
      host: Container
  tosca.nodes.WebApplication:
    derived_from: Root
    properties:
      context_root: *optional_text
    capabilities:
      app_endpoint: Endpoint
    requirements:
      - host: {capability: Container, node: WebServer, relationship: HostedOn}
  tosca.nodes.DBMS:
    derived_from: SoftwareComponent
    properties:
      root_password: *optional_text
      port: {type: integer, required: false}
    capabilities:
      host: Container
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
      - host: {capability: Container, node: DBMS, relationship: HostedOn}
  tosca.nodes.Container.Runtime:
    derived_from: SoftwareComponent
    capabilities:
      host: Container
      scalable: Scalable
  tosca.nodes.Container.Application:
    derived_from: Root
    requirements:
      - host: {capability: Container, node: Container.Runtime, relationship: HostedOn}
  tosca.nodes.ObjectStorage:
    derived_from: Root
    properties:
      name: {type: string}
      size: *optional_size
      maxsize: *optional_size
    capabilities:
      storage_endpoint: Endpoint
  tosca.nodes.BlockStorage:
    derived_from: Root
    properties:
      size: {type: scalar-unit.size, constraints: [greater_or_equal: 1 MB]}
      volume_id: *optional_text
      snapshot_id: *optional_text
    capabilities:
      attachment: Attachment
