tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    box:
      type: Compute
      artifacts: {reports: reports.json, image: {file: box.img, checksum: abc}}
