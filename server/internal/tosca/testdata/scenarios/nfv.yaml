tosca_definitions_version: tosca_simple_profile_for_nfv_1_0
topology_template:
  node_templates:
    link:
      type: tosca:VnfVirtualLinkDesc
      properties:
        connectivity_type: {layer_protocol: token_ring} # fault: at layer_protocol: "token_ring" breaks the constraint valid_values
    point: {type: Cpd}
    # want point = tosca.nodes.nfv.Cpd < tosca.nodes.Root
    early: {type: tosca.nodes.nfv.VNF} # fault: does not exist
