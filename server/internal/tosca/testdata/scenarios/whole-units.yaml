tosca_definitions_version: tosca_2_0
data_types:
  Size: {derived_from: scalar, data_type: integer, units: {B: 1, KiB: 1024, MiB: 1048576}}
node_types:
  Disk:
    properties:
      sum: {type: Size}
      half: {type: Size}
      whole: {type: Size}
      third: {type: Size}
service_template:
  node_templates:
    disk:
      type: Disk
      properties:
        sum: {$sum: [2 KiB, 3 B]} # want disk.sum = "2051 B"
        half: {$quotient: [1 MiB, 2]} # want disk.half = "512 KiB"
        whole: {$sum: [512 KiB, 512 KiB]} # want disk.whole = "1024 KiB"
        third: {$quotient: [1 B, 3]} # fault: an integer is needed
