tosca_definitions_version: alien_dsl_2_0_0
capability_types:
  yorc.capabilities.Assignable: {derived_from: tosca.capabilities.Node}
node_types:
  Address:
    derived_from: tosca.nodes.Root
    capabilities:
      assignment: yorc.capabilities.Assignable
  Runtime:
    derived_from: tosca.nodes.SoftwareComponent
    capabilities:
      scalable: tosca.capabilities.Scalable
topology_template:
  node_templates:
    vm:
      type: tosca.nodes.Compute
      capabilities: {scalable: {properties: {min_instances: 1, default_instances: 2, max_instances: 6}}}
      requirements:
        - local_storage: disk
        - local_storage: shared_disk
        - network: lan
        - fixedAddress: {type_requirement: assignment, node: address, capability: yorc.capabilities.Assignable}
    other:
      type: tosca.nodes.Compute
      requirements: [{local_storage: shared_disk}]
    app:
      type: tosca.nodes.SoftwareComponent
      requirements: [{host: vm}, {local_storage: app_disk}, {dependency: other}]
    runtime:
      type: Runtime
      capabilities: {scalable: {properties: {min_instances: 1, max_instances: 6}}}
      requirements: [{host: vm}]
    disk: {type: tosca.nodes.BlockStorage}
    app_disk: {type: tosca.nodes.BlockStorage}
    shared_disk: {type: tosca.nodes.BlockStorage}
    volume:
      type: tosca.nodes.BlockStorage
      requirements: [{attachToVm: {type_requirement: attachment, node: vm}}]
    address: {type: Address}
    lan: {type: tosca.nodes.Network}
    client:
      type: tosca.nodes.Root
      requirements: [{dependency: app}]
#> stack vm => address app app_disk disk runtime vm volume
#> stack app => app app_disk
#> scaling volume => {1 2 6}
#> scaling runtime => {1 2 6}
#> scaling shared_disk => {1 1 1}
#> scaling lan => {1 1 1}
#> scale app by 1 => error: node "app" cannot be scaled: it has the instances of "vm"; scale that node
#> scale lan by 1 => error: node "lan" cannot be scaled: it has no Scalable capability and no count
#> scale vm by 5 => error: node "vm" would have a count of 7, above its maximum of 6
#> scale vm to 0 => error: node "vm" would have a count of 0, below its minimum of 1
#> scale vm by -9 => error: node "vm" would have a count of -7, below its minimum of 1
#> scale vm by 2 => +[2-3] -[] = 4
#> instances app_disk => 0-3
#> instances shared_disk => 0
#> scale vm remove 1 3 => +[] -[1, 3] = 2
#> scale vm remove 1 => error: node "vm" has no instance "1"; it has 0, 2
#> scale vm to 3 => +[4] -[] = 3
#> instances address => 0, 2, 4
#> on app 4 => 4 true
#> targets vm 4 local_storage => 4
#> targets volume 2 attachment => 2
#> targets vm 4 network => 0
#> targets client 0 dependency => 0, 2, 4
#> scale runtime by 2 => +[5-6] -[] = 5
#> on runtime 6 => 0 true
#> scale vm by 1 => +[7] -[] = 4
#> instances runtime => 0, 2, 4-7
#> scale vm by 1 => error: node "runtime", which is in the stack of "vm", would have a count of 7, above its maximum of 6
#> instances vm => 0, 2, 4, 7
#> scale vm by -2 => +[] -[4, 7] = 2
#> instances runtime => 0, 2, 5-6
