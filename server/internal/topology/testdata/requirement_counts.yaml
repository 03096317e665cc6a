tosca_definitions_version: tosca_2_0
capability_types:
  Slots: {properties: {free: {type: integer, default: 2}}}
relationship_types:
  Uses: {properties: {lane: {type: integer, default: $relationship_index}}}
node_types:
  Rack:
    capabilities: {slots: Slots}
    properties:
      key: {type: bytes, default: AAEC, validation: {$equal: [{$length: [$value]}, 3]}}
      firmware: {type: list, entry_schema: version, default: ["1.10", "2.0"]}
  Job: {requirements: [rack: {capability: Slots, relationship: Uses, count_range: [1, 4]}]}
service_template:
  node_templates:
    rack: {type: Rack, count: 4}
    pair:
      type: Job
      count: 2
      requirements:
        - rack: {node: [rack, {$sum: [$node_index, $relationship_index]}], count: 2, allocation: {free: 1}}
    first: {type: Job, requirements: [rack: {node: rack, count: 3, allocation: {free: 1}}]}
    greedy: {type: Job, requirements: [rack: {node: rack, allocation: {free: 2}}]}
    past: {type: Job, requirements: [rack: {node: [rack, {$sum: [3, $relationship_index]}], count: 2}]}
    small: {type: Rack}
    wide: {type: Job, requirements: [rack: {node: small, count: 2}]}
#> warnings => 23: node "rack" has no instance at the index...| 25: requirement "rack" of node "wide" has a count of 2, but node "small" starts with a count of 1 | 20: with requirement "rack" of node "pair", more free is allocated than capability "slots" of node "rack" has, which is 2 for each instance
#> targets pair 0 rack => 0-1
#> targets pair 1 rack => 1-2
#> targets first 0 rack => 0-2
#> evaluate pair 1 >rack,0,2 {$get_property: [SELF, lane]} => 1
#> evaluate pair 1 $relationship_index => waits: $relationship_index has a meaning only in a requirement
#> evaluate rack 0 {$length: [{$get_property: [SELF, key]}]} => 3
#> evaluate rack 0 {$has_entry: [{$get_property: [SELF, firmware]}, 2.0.0]} => true
#> evaluate rack 0 {$valid_values: [2.0.0, {$get_property: [SELF, firmware]}]} => true
#> report rack 0 {key: AQID} => {key: "AQID"}
#> report rack 0 {key: AQ==} => error: ...breaks the constraint...
