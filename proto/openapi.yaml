# What the OpenAPI document says beyond the protos.
openapiOptions:
  file:
    - file: berth/v1/admin.proto
      option:
        info:
          title: Berth
          description: Where an application goes, what it consists of, and what its configuration files are.
          version: v1
        securityDefinitions:
          security:
            token:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: '"Bearer ", then a token. Needed when the server authenticates its callers.'
        security:
          - securityRequirement:
              token: {}
  message:
    # Only an error's details are of this type.
    - message: google.protobuf.Any
      option: {jsonSchema: {ref: .berth.v1.ErrorDetail, description: One detail of an error.}}
