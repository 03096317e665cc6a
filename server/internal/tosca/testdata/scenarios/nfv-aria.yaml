tosca_definitions_version: tosca_simple_profile_for_nfv_1_0
topology_template:
  node_templates:
    disk:
      type: tosca:VirtualStorage # want disk = tosca.nodes.nfv.VDU.VirtualStorage < tosca.nodes.Root
      properties: {type_of_storage: volume, size_of_storage: 8 GB}
    link:
      type: VnfVirtualLinkDesc
      properties:
        connectivity_type: {layer_protocol: ipv4}
        test_access: passive # want link.test_access = "passive"
