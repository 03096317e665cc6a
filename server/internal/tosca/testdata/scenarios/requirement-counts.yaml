tosca_definitions_version: tosca_2_0
capability_types:
  Peer: {}
node_types:
  Member:
    capabilities: {peer: Peer}
    requirements:
      - peer: {capability: Peer}
  Witness:
    requirements:
      - peer: {capability: Peer, count_range: [1, 0]} # fault: lower bound of 1, above its upper bound of 0
  Unused:
    requirements:
      - peer: {capability: Peer, count_range: [3, 2]} # warning: above its upper bound
service_template:
  node_templates:
    a: {type: Member}
    b:
      type: Member
      requirements:
        - peer: {node: a, count: -2} # fault: cannot be negative
    c:
      type: Witness
      requirements:
        - peer: a # warning: more often than its type allows
