tosca_definitions_version: tosca_simple_yaml_1_3
imports: [billing.yaml]
topology_template:
  inputs:
    region: {type: string, default: west}
  substitution_mappings:
    node_type: Billing
    properties:
      region: [region] # want mapping.region = "west"
      size: {mapping: [vm, host, num_cpus]} # want mapping.size = get_property(vm, "host", "num_cpus")
    attributes:
      url: [url] # want mapping@url = get_attribute(vm, "public_address")
    capabilities:
      api: [vm, endpoint] # want mapping/api = vm/endpoint
      admin: {properties: {port: 22}} # want mapping/admin.port = 22
      lost: [vn, endpoint] # warning: did you mean "vm"?
    requirements:
      disk: [vm, local_storage] # want mapping>disk = vm>local_storage
  node_templates:
    vm: {type: Compute}
    billing: {type: billing-service, directives: [substitutable]}
    # want billing = Billing
    direct: {type: billing-service} # fault: does not exist
  outputs:
    url: {value: {get_attribute: [vm, public_address]}}
