tosca_definitions_version: tosca_2_0
imports: [{profile: "org.oasis-open.simple:2.0"}]
service_template:
  node_templates:
    db: {type: Root, count: 2}
    fits: {type: Root, count: 2, requirements: [{dependency: [db, $node_index]}]}
    fixed: {type: Root, requirements: [{dependency: [db, 7]}]}
    more: {type: Root, count: 3, requirements: [{dependency: [db, $node_index]}]}
#> warnings => 7: node "db" has no instance at the index that requirement "dependency" of node "fixed" names | 8: node "db" has no instance at the index that requirement "dependency" of node "more" names
