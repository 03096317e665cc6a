tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  App:
    properties:
      limits: {type: map}
topology_template:
  inputs:
    cpu: {type: integer, default: 1}
  node_templates:
    third: {copy: second, properties: {limits: {cpu: {concat: [a, b]}}}}
    # want third.limits = {cpu: "ab", memory: {soft: 1, hard: 3}}
    first: {type: App, properties: {limits: {cpu: {get_input: cpu}, memory: {soft: 1, hard: 2}}}}
    # want first.limits = {cpu: 1, memory: {soft: 1, hard: 2}}
    second: {copy: first, properties: {limits: {memory: {hard: 3}}}}
    hen: {copy: egg}
    egg: {copy: hen} # fault: copies itself
    lost: {copy: frist} # fault: did you mean "first"?
