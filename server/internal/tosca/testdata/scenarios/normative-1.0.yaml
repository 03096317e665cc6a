tosca_definitions_version: tosca_simple_yaml_1_0
topology_template:
  node_templates:
    full: {type: tosca.nodes.Compute}
    # want full = tosca.nodes.Compute < tosca.nodes.Root
    # want full/scalable.min_instances = 1
    # want full/scalable.default_instances = nothing
    # want full/endpoint.secure = true
    short: {type: Compute}
    # want short = tosca.nodes.Compute < tosca.nodes.Root
    disk: {type: "tosca:Storage.BlockStorage", properties: {size: 2 GB}}
    # want disk = tosca.nodes.BlockStorage < tosca.nodes.Root
    net: {type: Network}
    # want net = tosca.nodes.network.Network < tosca.nodes.Root
    alien_net: {type: tosca.nodes.Network}
    # want alien_net.ip_version = 4
