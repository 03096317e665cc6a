port: 80
log:
  level: debug
