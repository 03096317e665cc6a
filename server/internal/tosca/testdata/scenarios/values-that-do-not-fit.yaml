tosca_definitions_version: tosca_simple_yaml_1_3
data_types:
  Disk:
    properties:
      size: {type: scalar-unit.size}
node_types:
  App:
    properties:
      port: {type: PortDef}
      workers: {type: integer}
      debug: {type: boolean}
      name: {type: string}
      built: {type: timestamp}
      ports: {type: range}
      disks: {type: list, entry_schema: Disk}
      rate: {type: scalar-unit.bitrate}
      release: {type: version}
      tags: {type: map}
      retries: {type: integer, default: many} # fault: the default of property "retries" of node type "App": an integer is needed
topology_template:
  node_templates:
    app:
      type: App
      properties:
        port: 70000 # fault: 70000 breaks the constraint in_range: [1, 65535]
        workers: 2.0 # fault: property "workers" of node "app": an integer is needed, not 2.0
        debug: 1 # fault: true or false is needed
        name: [a, {get_attribute: [SELF, tosca_id]}] # fault: a string is needed, not a list
        built: 2024-02-30 # fault: a timestamp
        ports: [9, 1] # fault: in rising order
        disks:
          - size: 10 parsecs # fault: at [0].size: the unit "parsecs" does not exist
          - size: 10 # warning: has no unit
          - sise: 1 GB # warning: has no field "sise"; did you mean "size"? # warning: the required field "size" is not set
          - plenty # fault: a map (Disk) is needed
        rate: 1 kBPS # fault: ambiguous
        release: latest # warning: is not of the form
        tags: a=b # fault: a map is needed
