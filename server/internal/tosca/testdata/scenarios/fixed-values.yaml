tosca_definitions_version: tosca_2_0
data_types:
  Cipher: {properties: {bits: {type: integer, value: 256}}}
capability_types:
  Port: {properties: {protocol: {type: string, default: tcp}}}
node_types:
  Vault:
    properties:
      sealed: {type: boolean, value: true}
      cipher: {type: Cipher, required: false}
    capabilities:
      api: {type: Port, properties: {protocol: tls}}
  Open:
    derived_from: Vault
    properties:
      sealed: {default: false} # warning: property "sealed" of node type "Open" is fixed at true
service_template:
  node_templates:
    same: {type: Vault, properties: {sealed: true}}
    other:
      type: Vault
      properties:
        sealed: false # warning: is fixed at true # want other.sealed = false
        cipher: {bits: 40} # warning: the field "bits" is fixed at 256
      capabilities:
        api: {properties: {protocol: udp}} # warning: is fixed at "tls"
