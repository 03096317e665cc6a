tosca_definitions_version: tosca_2_0
functions:
  checksum: {signatures: []}
capability_types:
  Slot:
    properties:
      size: {type: integer}
relationship_types:
  HostedOn: {}
  Inside: {derived_from: HostedOn}
node_types:
  Rack:
    properties:
      site: {type: string}
    capabilities:
      slot: Slot
  Blade:
    properties:
      values: {type: map, required: false}
      $$cost: {type: string, required: false}
      site: {type: string, default: a}
    requirements:
      - rack: {capability: slot, node: Rack, relationship: Inside}
service_template:
  inputs:
    sites: {type: list, entry_schema: string, default: [a, b]}
  node_templates:
    racks:
      type: Rack
      count: {$length: [{$get_input: sites}]} # want count racks = 2
      properties:
        site: {$get_input: [sites, $node_index]} # want racks.site = $get_input(["a", "b"], $node_index())
      capabilities: {slot: {properties: {size: 1}}}
    spare: {type: Rack, properties: {site: a}, capabilities: {slot: {properties: {size: 4}}}}
    blade:
      type: Blade
      requirements:
        - rack: [racks, $node_index] # want blade>rack = racks[$node_index()]/slot by Inside, hosts
      properties:
        $$cost: $$5 # want blade.$cost = "$5"
        values: {$get_property: [SELF, RELATIONSHIP, rack, 0, CAPABILITY, size]}
        # want blade.values = $get_property(self relationship[rack 0] capability[], "size")
    wide:
      type: Blade
      requirements:
        - rack:
            node_filter:
              $and:
                - $greater_than: [{$get_property: [SELF, CAPABILITY, size]}, 2]
                - $equal: [{$get_property: [SELF, TARGET, site]}, {$get_property: [SELF, SOURCE, site]}]
        # want wide>rack = spare/slot by Inside, hosts
    vm: {type: tosca.nodes.Compute} # fault: has no normative types until the profile
  outputs:
    all: {value: {$get_attribute: [racks, ALL, CAPABILITY, slot, size]}}
    # want output all = $get_attribute(racks instance["ALL"] capability[slot], "size")
    sum: {value: {$checksum: [a]}} # want output sum = deferred $checksum
    typo: {value: {$concatt: [a]}} # warning: did you mean "concat"?
    home: {value: $HOME} # warning: taken as text # want output home = "$HOME"
