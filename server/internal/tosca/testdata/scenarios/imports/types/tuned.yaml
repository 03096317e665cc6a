imports: [base.yaml, types/base.yaml] # warning: read in the dialect of main.yaml
node_types:
  App:
    properties:
      mode: {type: string, default: tuned}
