tosca_definitions_version: tosca_simple_profile_for_nfv_1_0_0
data_types:
  Sizing:
    properties:
      cpus: {type: integer}
node_types:
  Unit:
    derived_from: tosca.nodes.nfv.VDU
    capabilities:
      nfv_compute: {type: Sizing}
topology_template:
  node_templates:
    unit:
      type: Unit
      capabilities:
        nfv_compute: {properties: {cpus: "2"}}
# want unit = Unit < tosca.nodes.nfv.VDU < tosca.nodes.Compute < tosca.nodes.Root
# want unit/nfv_compute.cpus = 2
