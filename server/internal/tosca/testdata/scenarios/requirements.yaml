tosca_definitions_version: tosca_simple_yaml_1_3
relationship_types:
  RunsOn: {derived_from: tosca.relationships.HostedOn}
node_types:
  Agent:
    requirements:
      - machine: {capability: tosca.capabilities.Compute, relationship: RunsOn}
  Plain: {}
topology_template:
  relationship_templates:
    mount: {type: AttachesTo, properties: {location: /data, device: sdb}}
    other_mount: {copy: mount, properties: {device: sdc}}
  node_templates:
    disk: {type: BlockStorage}
    vm:
      type: Compute
      requirements:
        - local_storage:
            node: disk
            relationship: {type: other_mount, properties: {location: {get_property: [TARGET, volume_id]}}}
    # want vm>local_storage = disk/attachment by tosca.relationships.AttachesTo
    # want vm>local_storage.device = "sdc"
    # want vm>local_storage.location = get_property(target, "volume_id")
    agent: {type: Agent, requirements: [machine: vm]}
    # want agent>machine = vm/host by RunsOn, hosts
    plain: {type: Plain, requirements: [host: vm]} # warning: does not declare
    # want plain>host = vm/host by tosca.relationships.HostedOn, hosts
    loose: {type: Agent, requirements: [machine: {node: vm, relationship: DependsOn}]}
    # want loose>machine = vm/host by tosca.relationships.DependsOn
    typo: {type: Agent, requirements: [machine: vn]} # fault: neither a node nor a type; did you mean "vm"?
    astray: {type: Agent, requirements: [machine: {node: vm, relationship: mont}]} # fault: did you mean "mount"?
  outputs:
    device: {value: {get_property: [mount, device]}} # want output device = "sdb"
