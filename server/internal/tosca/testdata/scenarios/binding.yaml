tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Machine:
    derived_from: Compute
    properties:
      zone: {type: string, default: "1"}
      rack: {type: string, required: false}
topology_template:
  node_templates:
    small:
      type: Machine
      properties: {rack: {get_attribute: [SELF, tosca_id]}}
      capabilities: {host: {properties: {mem_size: 512 MB}}}
    large:
      type: Machine
      properties: {zone: west}
      capabilities: {host: {properties: {mem_size: 4 GiB}}}
    dbms:
      type: DBMS
      requirements:
        - host:
            node_filter:
              capabilities:
                - tosca.capabilities.Container: {properties: [mem_size: {greater_than: 1 gb}]}
    # want dbms>host = large/host by tosca.relationships.HostedOn, hosts
    by_value: {type: WebServer, requirements: [host: {node_filter: {properties: [zone: west]}}]}
    # want by_value>host = large/host by tosca.relationships.HostedOn, hosts
    by_default: {type: WebServer, requirements: [host: {node_filter: {properties: [zone: [equal: 1]]}}]}
    # want by_default>host = small/host by tosca.relationships.HostedOn, hosts
    by_type: {type: Database, properties: {name: x}, requirements: [host: tosca.nodes.DBMS]}
    # want by_type>host = dbms/host by tosca.relationships.HostedOn, hosts
    by_capability: {type: Root, requirements: [dependency: {capability: tosca.capabilities.Endpoint.Database}]}
    # want by_capability>dependency = by_type/database_endpoint by tosca.relationships.DependsOn
    several: {type: WebServer, requirements: [host: Machine]} # warning: several nodes match it
    # want several>host = open by tosca.relationships.HostedOn, hosts
    none: {type: WebServer, requirements: [host: {node_filter: {properties: [zone: east]}}]} # warning: no node matches it
    unsure: {type: WebServer, requirements: [host: {node_filter: {properties: [rack: r1]}}]} # warning: not known before deployment
