tosca_definitions_version: tosca_simple_yaml_1_0
imports: [../main.yaml]
node_types:
  App: # warning: is also defined at types/tuned.yaml
    properties:
      mode: {type: string, default: base}
topology_template:
  node_templates:
    inner: {type: Unheard}
