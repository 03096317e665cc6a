tosca_definitions_version: tosca_simple_yaml_1_3
capability_types:
  Feed: {derived_from: tosca.entity.Root, valid_source_types: [Reader]}
relationship_types:
  Mirrors: {derived_from: tosca.entity.Root, valid_target_types: [tosca.capabilities.Endpoint]}
node_types:
  Paper: {derived_from: tosca.entity.Root, capabilities: {news: Feed}}
  Reader: {requirements: [feed: Feed]}
  Robot: {requirements: [feed: Feed]}
group_types:
  Machines: {members: [Compute]}
topology_template:
  substitution_mappings: {node_type: Paper, requirements: {feed: [exposed, feed]}}
  node_templates:
    vm1: {type: Compute}
    vm22: {type: Compute}
    vn1: {type: Root}
    paper: {type: Paper} # want paper = Paper
    db: {type: DBMS, requirements: [host: vn1]} # warning: node "vn1" cannot host node "db": it has no capability of the type tosca.capabilities.Compute; did you mean "vm1"?
    site: {type: WebApplication, requirements: [host: vm1]} # warning: the requirement's definition asks for a tosca.nodes.WebServer
    lost: {type: Reader, requirements: [feed: vm1]} # warning: node "vm1" cannot fulfil requirement "feed" of node "lost": it has no capability of the type Feed; did you mean "paper"?
    robot: {type: Robot, requirements: [feed: paper]} # warning: its capability "news" serves only a Reader
    mirror: {type: Reader, requirements: [feed: {node: paper, relationship: Mirrors}]} # warning: leads only to a capability of the type tosca.capabilities.Endpoint
    reader: {type: Reader, requirements: [feed: paper]}
    exposed: {type: Reader}
  groups:
    machines: {type: Machines, members: [vm1, paper]} # warning: names "paper", a Paper, but its type takes only tosca.nodes.Compute
