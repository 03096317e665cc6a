tosca_definitions_version: tosca_simple_profile_for_nfv_1_0_0
node_types:
  Nic: {derived_from: tosca.nodes.nfv.CP}
topology_template:
  node_templates:
    unit: {type: tosca.nodes.nfv.VDU}
    lan: {type: tosca.nodes.nfv.VL, properties: {vendor: acme}}
    whole: {type: Nic, requirements: [virtualLink: lan, virtualBinding: unit]}
    loose: {type: Nic, requirements: [virtualLink: lan]} # warning: does not assign the requirement "virtualBinding"
    plain: {type: Port, requirements: [link: lan]} # warning: does not assign the requirement "binding"
