version: 0
cdn: ${cluster.vars.cdn}
