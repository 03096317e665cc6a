tosca_definitions_version: tosca_simple_yaml_1_3
data_types:
  Inner:
    properties:
      x: {type: strng} # fault: names the data type "strng", which does not exist; did you mean "string"?
  Endless:
    properties:
      next: {type: Endless, default: {}} # warning: needs itself
node_types:
  Unused: {derived_from: Gone} # warning: names the node type "Gone"
  Parent:
    properties:
      inner: {type: list, entry_schema: Inner, required: false}
    capabilities:
      api: tosca.capabilities.Endpiont # fault: did you mean "tosca.capabilities.Endpoint"?
    requirements:
      - db:
          capability: Nothing # warning: capability type "Nothing"
          node: Nobody # warning: node type "Nobody"
          relationship: Nohow # warning: relationship type "Nohow"
          occurrences: [0, 1]
  Used: {derived_from: Parent}
  Hen: {derived_from: Egg}
  Egg: {derived_from: Hen} # fault: derives from itself
topology_template:
  node_templates:
    app: {type: Used}
    other: {type: Used, requirements: [db: app]} # fault: has the relationship type "Nohow" from its definition
    vm: {type: Compte} # fault: did you mean "Compute"?
    cloud: {type: yorc.nodes.aws.Compute} # fault: put Yorc's type files
    bare: {} # fault: has no type
