tosca_definitions_version: alien_dsl_2_0_0
metadata: {template_name: example.queue, template_version: 1.0}
node_types: {Queue: {properties: {release: {type: version, default: 1.0}}}}
