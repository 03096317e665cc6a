tosca_definitions_version: alien_dsl_2_0_0
metadata: {template_name: example.cache, template_version: 2.10}
node_types: {Cache: {properties: {release: {type: version, default: 2.10}}}}
