# The TypeScript and Python SDKs. `make generate-sdk` says where these plugins come from.
version: v2
plugins:
  - local: tools/node/node_modules/.bin/protoc-gen-es
    out: gen/ts
    strategy: all
    opt:
      - target=js+dts
      - import_extension=js
  - protoc_builtin: python
    out: gen/python
  - local: grpc_python_plugin
    out: gen/python
  - local: protoc-gen-mypy
    out: gen/python
    opt: quiet
  - local: protoc-gen-mypy_grpc
    out: gen/python
    opt: quiet
