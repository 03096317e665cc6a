# Types that OpenStack's parser has built in, so that its templates use them without an
# import: its FloatingIP, and the Docker types of the Simple Profile's non-normative chapter.

capability_types:
  tosca.capabilities.Container.Docker:
    derived_from: Compute
    properties:
      version: {type: list, entry_schema: version, required: false}
      publish_all: {type: boolean, required: false, default: false}
      publish_ports: &ports {type: list, entry_schema: PortSpec, required: false}
      expose_ports: *ports
      volumes: {type: list, entry_schema: string, required: false}

node_types:
  tosca.nodes.network.FloatingIP:
    derived_from: Root
    properties:
      floating_network: {type: string}
      floating_ip_address: {type: string, required: false}
      port_id: {type: string, required: false}
    requirements:
      - link: {capability: Linkable, node: Port, relationship: LinksTo}
  tosca.nodes.Container.Application.Docker:
    derived_from: Container.Application
    requirements:
      - host: {capability: Container.Docker}

artifact_types:
  tosca.artifacts.Deployment.Image.Container.Docker: {derived_from: Deployment.Image}
