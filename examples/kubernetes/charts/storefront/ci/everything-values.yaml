sessionKey: for-tests
replicaCount: 1000000
image: {tag: "1.10"}
env: {BANNER: null, DEBUG: "yes"}
resources: null
cache: {enabled: yes, service: {port: 0x1000}}
sessions: {enabled: true}
