log:
  level: warn
workers: 4
