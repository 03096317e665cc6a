# Run from the root of the repository, by `make generate-go`.
version: v2
inputs:
  - directory: server/internal/stored
plugins:
  - local: bin/protoc-gen-go
    out: .
    opt: module=github.com/berth-io/berth
