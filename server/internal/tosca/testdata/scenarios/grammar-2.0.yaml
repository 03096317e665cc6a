description: 7 # warning: must be text
tosca_definitions_version: tosca_2_0 # warning: must be the first key
metadata: {owner: } # warning: the metadata "owner"
imports: # warning: imports is empty
functions: [sqrt] # warning: functions must be a map
repositories:
  mirror: {description: no address} # warning: has no url
artifact_types:
  Jar: {version: one} # warning: is not of the form
  "": {} # warning: a name in artifact_types is empty
capability_types:
  Feed: {valid_source_node_types: [Raeder]} # warning: did you mean "Reader"?
interface_types:
  Life: {operations: {start: run.sh}} # warning: has an implementation
data_types:
  Url: {derived_from: string, properties: {host: {type: string}}} # warning: whose values have no fields
  Bare: {units: {m: 1}} # warning: does not derive from scalar
  Twice: {derived_from: scalar, units: {m: 1, metre: 1}} # warning: needs a canonical_unit
  Never: {derived_from: scalar, units: {km: 1000}} # warning: must have the multiplier 1
  Wrong: {derived_from: scalar, units: {m: 1, km: 1000}, canonical_unit: km} # warning: a unit whose multiplier is 1
  Words: {derived_from: scalar, units: {m: 1}, data_type: string} # warning: must be integer or float
  Large: {derived_from: scalar, units: {b: 1}, prefixes: {k: 1000}} # warning: one prefix of data type "Large" must have the multiplier 1
node_types:
  Reader:
    properties:
      size: {type: scalar, required: false} # warning: the abstract type scalar
      name: {type: string}
      live: {type: boolean}
      since: {type: timestamp}
    requirements: {feed: Feed} # warning: must be a list, not a map
service_template:
  node_templates:
    reader:
      type: Reader
      properties:
        name: 0.10 # warning: needs it in quotes # want reader.name = "0.10"
        live: True # warning: in lower case
        since: "2024-05-17 09:30:00" # warning: without spaces
      requirements:
        - feed: {count: many, optional: true} # warning: an integer is needed
