site: ${cluster.name}
port: ${node.storefront.properties.port}
currency: USD
cache:
  cdn: ${cluster.vars.cdn}
  seconds: 0
