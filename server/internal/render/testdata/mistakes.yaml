- name: two items with one key
  base: "ports: []"
  overrides:
    - text: |
        ports:
          $patch: merge
          $key: port
          $items:
            - {port: 53, protocol: TCP}
            - {port: 53, protocol: UDP}
  to: json
  want: '{"ports":[{"port":53,"protocol":"UDP"}]}'
  warnings: >-
    o1.yaml:6:7: this item has the same "port" as the one at line 5, so it changes that one instead of being another;
    to keep both, give $key a list of the fields that tell them apart

- name: a key of several fields keeps both
  base: "ports: [{port: 53, protocol: TCP}, {port: 53, protocol: SCTP}, {port: 53}]"
  overrides:
    - text: |
        ports:
          $patch: merge
          $key: [port, protocol]
          $items: [{port: 53, protocol: TCP, name: t}, {port: 53, protocol: UDP}, {port: 53, protocol: SCTP, $patch: delete}]
  to: json
  want: '{"ports":[{"name":"t","port":53,"protocol":"TCP"},{"port":53},{"port":53,"protocol":"UDP"}]}'

- name: an item that nearly matches
  base: "l: [{id: frontend}, {id: 80}, {id: worker-1}]"
  overrides: [{text: "l: {$patch: merge, $key: id, $items: [{id: fronend}, {id: '80', $patch: delete}, {id: worker-2}]}"}]
  to: json
  want: '{"l":[{"id":"frontend"},{"id":80},{"id":"worker-1"},{"id":"fronend"},{"id":"worker-2"}]}'
  warnings: |
    o1.yaml:1:39: no item has this "id", so it is added as a new one; did you mean the one at app.yaml:1:5, which differs only in spelling or type?
    o1.yaml:1:54: no item has this "id", so it deletes nothing; did you mean the one at app.yaml:1:21, which differs only in spelling or type?

- name: misspelt keys
  base: "{replicaCount: 1, image: a, port: 1, timeout: 1, db: {host: a}}"
  overrides:
    - text: |
        replica_count: 2
        imge: b
        prot: 2
        tineout: {$patch: delete}
        db.host: b
  diff: |
    + /db.host "b"
    + /imge "b"
    + /prot 2
    + /replica_count 2
  warnings: |
    o1.yaml:1:1: the key "replica_count" is new, and overrides nothing; did you mean "replicaCount"?
    o1.yaml:2:1: the key "imge" is new, and overrides nothing; did you mean "image"?
    o1.yaml:3:1: the key "prot" is new, and overrides nothing; did you mean "port"?
    o1.yaml:4:1: there is no key "tineout" to delete; did you mean "timeout"?
    o1.yaml:5:1: "db.host" is one key, not a path, so it leaves the value at app.yaml:1:61 as it is; nest the keys to reach that

- name: keys that are only alike
  base: "{minSize: 1, httpPort: 1, http_proxy: a, sync: 1, node1: 1, zone-a: 1, mode: 1, secret: a, address: a, v1-10: 1}"
  overrides:
    - text: "{maxSize: 1, httpsPort: 1, HTTP_PROXY: a, async: 1, node2: 1, zone-b: 1, model: 1, secrets: [a], v11-0: 1}"
    - text: "{absent: {$patch: delete}, address: b, adress: c, a.b: 1}"
    - text: "$patch: replace"
  want: "{}\n"

- name: overrides that wipe more than they seem to
  base: |
    db: {host: a}
    image: {repository: a, tag: b}
    hosts: [a]
    containers: [{name: app, image: a, probe: b}]
  overrides:
    - text: |
        db:
          # host: b
        image: nginx
        hosts: {0: b}
        containers: [{name: app, image: b}]
  to: json
  want: '{"containers":[{"image":"b","name":"app"}],"db":null,"hosts":{"0":"b"},"image":"nginx"}'
  warnings: |
    o1.yaml:1:4: a key with nothing after it is null, which wipes a map at app.yaml:1:5; remove the key to keep that, or write null if it is meant
    o1.yaml:3:8: a string replaces all of a map at app.yaml:2:8; write {$patch: replace, $value: ...} if that is meant
    o1.yaml:4:8: this map replaces the whole list at app.yaml:3:8; change its items with $patch: merge, or write $patch: replace if that is meant
    o1.yaml:5:14: a list replaces the old one whole, so the item at app.yaml:4:14 loses ["probe"]; to keep that use {$patch: merge, $key: name, $items: [...]}, or else {$patch: replace, $items: [...]}

- name: the same, said outright
  base: |
    db: {host: a}
    image: {repository: a, tag: b}
    hosts: [a]
    containers: [{name: app, image: a, probe: b}]
    env: [{name: A, value: a, note: b}, {name: B, value: b}]
  overrides:
    - text: |
        db: null
        image: {$patch: replace, $value: nginx}
        hosts: {$patch: replace, 0: b}
        containers: {$patch: replace, $items: [{name: app, image: b}]}
        env: [{name: A, valueFrom: c}]
  to: json
  want: '{"containers":[{"image":"b","name":"app"}],"db":null,"env":[{"name":"A","valueFrom":"c"}],"hosts":{"0":"b"},"image":"nginx"}'

- name: what only looks like a directive
  overrides:
    - text: |
        a: [{$retainKeys: [x]}]
        $setElementOrder/l: []
        $deleteFromPrimitiveList/l: []
        b: {$pach: delete}
        c: {$items: [1]}
  to: json
  want: '{"$deleteFromPrimitiveList/l":[],"$setElementOrder/l":[],"a":[{"$retainKeys":["x"]}],"b":{"$pach":"delete"},"c":{"$items":[1]}}'
  warnings: |
    o1.yaml:2:1: "$setElementOrder/l" is a directive of Kubernetes that Berth does not apply, so it is written out as data; give the whole list, in its new order, and $$setElementOrder/l is a literal key
    o1.yaml:3:1: "$deleteFromPrimitiveList/l" is a directive of Kubernetes that Berth does not apply, so it is written out as data; give the whole list, without the items to delete, and $$deleteFromPrimitiveList/l is a literal key
    o1.yaml:1:6: "$retainKeys" is a directive of Kubernetes that Berth does not apply, so it is written out as data; $patch: replace keeps only the keys beside it, and $$retainKeys is a literal key
    o1.yaml:4:5: "$pach" is no directive, so it is written out as data; did you mean "$patch"?
    o1.yaml:5:5: $items has no $patch beside it, so it is written out as data; add $patch: append or $patch: merge

- name: other keys with a dollar are data
  base: "$retainKeys: [a]"
  overrides: [{text: "{$ref: a, $match: {b: 1}, $$x: 1, l: [{$$retainKeys: [c]}], $$setElementOrder/l: []}"}]
  to: json
  want: '{"$$x":1,"$match":{"b":1},"$ref":"a","$retainKeys":["a"],"$setElementOrder/l":[],"l":[{"$retainKeys":["c"]}]}'

- name: sensitive paths that match nothing
  base: "{db: {secret: a}, users: [{token: a}]}"
  sensitive: [/db/secert, /users/token, /secret, /users/*/tokn, /nowhere]
  want: "{db: {secret: a}, users: [{token: a}]}"
  warnings: |
    app.yaml: the sensitive path "/db/secert" matches nothing, so it hides nothing; did you mean "/db/secret"?
    app.yaml: the sensitive path "/users/token" matches nothing, so it hides nothing; did you mean "/users/*/token"?
    app.yaml: the sensitive path "/secret" matches nothing, so it hides nothing; did you mean "/db/secret"?
    app.yaml: the sensitive path "/users/*/tokn" matches nothing, so it hides nothing; did you mean "/users/*/token"?
    app.yaml: the sensitive path "/nowhere" matches nothing, so it hides nothing

- name: sensitive paths that match in some layer, or may
  interpolate: true
  base: "{old: hunter2, users: [], db: '${cluster.vars.db}'}"
  overrides: [{text: "{old: {$patch: delete}, new: hunter2}"}]
  sensitive: [/old, /new, /users/*/token, /db/host]
  diff: |
    - /old <sensitive>
    + /new <sensitive>
