kind: ConfigSet
name: web
overrides: [production, europe]
files:
  - base: config/web.yaml
    interpolate: true
---
kind: ConfigSet
name: api
overrides: [production]
files:
  - base: config/api.toml
    interpolate: true
    sensitive: [/database/password]
---
kind: Overrides
name: production
documents:
  web.yaml: config/web.production.yaml
  api.toml: config/api.production.toml
---
kind: Overrides
name: europe
selector: region=eu
documents:
  web.yaml: config/web.europe.yaml
