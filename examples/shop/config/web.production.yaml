cache:
  seconds: 300
