port: 8443.0
zones: "[a, 2]"
release: 1.10
note: {get_input: port}
workers: 99 # fault: input "workers": 99 breaks the constraint
prot: 1 # warning: did you mean "port"?
