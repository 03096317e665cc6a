tosca_definitions_version: tosca_simple_yaml_1_3
node_type: {} # warning: did you mean "node_types"?
topology_template:
  node_templates:
    vm:
      type: Compute
      propertis: {} # warning: did you mean "properties"?
      capabilities:
        hosts: {properties: {cpus: 2}} # warning: did you mean "host"? # want vm/hosts.cpus = 2
        os:
          properties:
            type: bsd
            type: linux # warning: type # want vm/os.type = "linux"
      artifacts:
        image: {type: Picture, file: a.img} # warning: artifact type "Picture"
      interfaces:
        Standard:
          create: {inputs: {key: {get_input: key}}} # warning: input "key"
    db: {type: Database} # warning: required property "name" # warning: does not assign the requirement "host"
    web:
      type: WebServer
      requirements:
        - host: vm
        - host: vm # warning: more often than its type allows
        - cache: db # warning: has the requirement "cache", which its type does not declare
  groups:
    all: {type: tosca.groups.Root, members: [vm, wed]} # warning: did you mean "web"?
  policies:
    - spread: {type: Spreading, targets: [all]} # warning: policy type "Spreading"
  workflows:
    deploy:
      steps:
        first: {target: vm, on_success: [secnd]} # warning: did you mean "second"?
        second: {target: nowhere} # warning: node "nowhere"
  outputs:
    url: {value: {get_attribute: [gone, address]}} # warning: node "gone"
