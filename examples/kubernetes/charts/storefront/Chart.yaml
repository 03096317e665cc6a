apiVersion: v2
name: storefront
description: The shop's web pages
version: 1.0.0
appVersion: 1.4.0
kubeVersion: ">=1.30.0-0"
dependencies:
  - name: cache
    version: 1.x
    condition: cache.enabled
    import-values:
      - child: service
        parent: cacheService
  - name: cache
    alias: sessions
    version: 1.x
    condition: sessions.enabled
