version: "2"

run:
  build-tags:
    - interop
    - sdk

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (*github.com/cespare/xxhash/v2.Digest).Write
        - (*github.com/cespare/xxhash/v2.Digest).WriteString
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd -> client, server -> state -> engines -> value, and state -> storage.
    depguard:
      rules:
        engines:
          files:
            - "**/server/internal/{limits,placement,plan,problem,render,topology,tosca,value}/**"
            - "!$test"
          deny:
            - { pkg: github.com/berth-io/berth/gen, desc: generated types stop at package server }
            - { pkg: github.com/berth-io/berth/client, desc: engines are pure }
            - { pkg: github.com/berth-io/berth/server$, desc: engines are pure }
            - { pkg: github.com/berth-io/berth/server/internal/state, desc: engines are pure }
            - { pkg: github.com/berth-io/berth/storage, desc: engines are pure }
            - { pkg: google.golang.org/grpc, desc: engines are pure }
            - { pkg: log, desc: engines return warnings and do not log }
            - { pkg: net/http, desc: engines do no I/O }
            - { pkg: os, desc: engines do no I/O }
        value:
          files:
            - "**/server/internal/value/**"
          deny:
            - { pkg: github.com/berth-io/berth/server/internal/placement, desc: value lies below the engines }
            - { pkg: github.com/berth-io/berth/server/internal/plan, desc: value lies below the engines }
            - { pkg: github.com/berth-io/berth/server/internal/render, desc: value lies below the engines }
            - { pkg: github.com/berth-io/berth/server/internal/topology, desc: value lies below the engines }
            - { pkg: github.com/berth-io/berth/server/internal/tosca, desc: value lies below the engines }
        state:
          files:
            - "**/server/internal/state/**"
            - "!$test"
          deny:
            - { pkg: github.com/berth-io/berth/gen, desc: generated types stop at package server }
            - { pkg: github.com/berth-io/berth/client, desc: state lies below the API }
            - { pkg: google.golang.org/grpc, desc: state lies below the API }
        storage:
          files:
            - "**/storage/**"
          deny:
            - { pkg: github.com/berth-io/berth/client, desc: storage knows only keys and values }
            - { pkg: github.com/berth-io/berth/gen, desc: storage knows only keys and values }
            - { pkg: github.com/berth-io/berth/server, desc: storage knows only keys and values }
        client:
          files:
            - "**/client/*.go"
            - "!$test"
          deny:
            - { pkg: github.com/berth-io/berth/server, desc: a client must not link the server }
            - { pkg: github.com/berth-io/berth/storage, desc: a client must not link the server }
        server:
          files:
            - "**/server/**"
            - "!$test"
          deny:
            - { pkg: github.com/berth-io/berth/client, desc: only cmd imports the client }
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
