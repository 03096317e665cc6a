tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    vm:
      type: tosca.nodes.Compute
      capabilities: {scalable: {properties: {min_instances: 1, default_instances: 2, max_instances: 9}}}
    spare: {type: tosca.nodes.Compute, capabilities: {scalable: {properties: {min_instances: 4, max_instances: 5}}}}
    app: {type: tosca.nodes.SoftwareComponent, requirements: [{host: vm}]}
    agent: {type: tosca.nodes.SoftwareComponent, requirements: [{host: vm}]}
    monitor: {type: tosca.nodes.Root, properties: {watches: {get_attribute: [app, state]}}}
    pager: {type: tosca.nodes.Root, requirements: [{dependency: monitor}]}
#> scaling spare => {4 4 5}
#> report app 1 {state: started} => ...
#> update default_instances: 2 -> default_instances: 3 => 4: the default count of node "vm" is now 3, but it keeps the 2 that it has...run: berth topology scale -d shop vm --to 3
#> instances app => 0-1
#> scale vm to 5 => +[2-4] -[] = 5
#> scale vm remove 0 4 => +[] -[0, 4] = 3
#> report agent 1 {state: started} => ...
#> report app 3 {state: error} => ...
#> update agent: -> helper: => 0: node "agent" is removed, and its instances 1-3 are lost...
#> instances helper => 1-3
#> attribute app 1 state => "started"
#> update helper: -> agent: => 9: node "agent" comes back into the stack of "vm" and shares its ids 1-3...
#> attribute agent 1 state => "initial"
#> update default_instances: 3, max_instances: 9 -> max_instances: 2 => 9: the instances of node "agent" change from 1-3 to 1-2, to fit the counts of "vm" | 8: the instances of node "app" change from 1-3 to 1-2...| 4: the instances of node "vm" change...
#> update min_instances: 1, max_instances: 2 -> min_instances: 3, max_instances: 4 => ...from 1-2 to 1-2, 5...
#> attribute app 1 state => "started"
#> delete vm => error: node "vm" is needed by "agent", "app"; delete those first, or ask for a cascade
#> delete app => error: node "app" is needed by "monitor"...
#> delete agent => agent
#> instances app => 1-2, 5
#> hosted vm => app
#> delete vm cascade => app monitor pager vm
#> nodes => spare
