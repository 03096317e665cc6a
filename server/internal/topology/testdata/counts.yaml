tosca_definitions_version: tosca_2_0
capability_types:
  Host:
    properties:
      slots: {type: integer, default: 3}
      sizes: {type: list, default: [small, large]}
relationship_types:
  HostedOn:
    properties:
      weight: {type: integer, default: 7}
      size: {type: string, default: {$get_property: [SELF, CAPABILITY, sizes, 1]}}
node_types:
  Site:
    properties:
      location: {type: string}
    capabilities:
      server: {type: Host}
    attributes:
      guests: {type: list, default: {$get_attribute: [SELF, CAPABILITY, server, RELATIONSHIP, ALL, SOURCE, tosca_name]}}
  App:
    requirements:
      - host: {capability: Host, relationship: HostedOn}
service_template:
  inputs:
    locations: {type: list, entry_schema: string, default: [Austin, Boston, Chicago]}
  node_templates:
    site:
      type: Site
      count: 3
      properties:
        location: {$get_input: [locations, $node_index]}
    app:
      type: App
      count: 2
      requirements:
        - host: {node: [site, {$sum: [$node_index, 1]}]}
      properties:
        where: {$get_property: [SELF, RELATIONSHIP, host, TARGET, location]}
        slots: {$get_property: [SELF, RELATIONSHIP, host, 0, CAPABILITY, slots]}
        weight: {$get_property: [SELF, RELATIONSHIP, host, weight]}
        size: {$get_property: [SELF, RELATIONSHIP, host, size]}
        last: {$get_property: [site, 2, location]}
        all: {$get_property: [site, ALL, location]}
    idle: {type: Site, count: 0, properties: {location: nowhere}}
#> scaling site => {0 3 2147483647}
#> instances idle =>
#> property idle location => "nowhere"
#> property site location => "Austin"
#> attribute site 2 location => "Chicago"
#> attribute site 0 guests => ["app"]
#> on app 1 => 2 true
#> targets app 0 host => 1
#> attribute app 0 where => "Boston"
#> attribute app 1 where => "Chicago"
#> attribute app 1 location => "Chicago"
#> property app slots => 3
#> property app weight => 7
#> property app size => "large"
#> property app last => "Chicago"
#> property app all => ["Austin", "Boston", "Chicago"]
#> scale site remove 0 => +[] -[0] = 2
#> attribute site 1 location => "Austin"
#> property app last => waits: node "site" has no such instance
#> scale idle to 1000001 => error: more than 1000000 instances of node "idle"...
#> scale idle to 1000000 => +[0-999999] -[] = 1000000
