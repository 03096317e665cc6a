# Go and OpenAPI. `make generate-go` builds these plugins from tools/go.mod.
version: v2
plugins:
  - local: bin/protoc-gen-go
    out: gen/go
    opt: paths=source_relative
  - local: bin/protoc-gen-go-grpc
    out: gen/go
    opt: paths=source_relative
  - local: bin/protoc-gen-grpc-gateway
    out: gen/go
    strategy: all
    opt:
      - paths=source_relative
      - grpc_api_configuration=proto/http.yaml
  - local: bin/protoc-gen-openapiv2
    out: gen/openapi
    strategy: all
    opt:
      - grpc_api_configuration=proto/http.yaml
      - openapi_configuration=proto/openapi.yaml
      - allow_merge=true
      - merge_file_name=berth
      - openapi_naming_strategy=simple
