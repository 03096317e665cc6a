- name: the winner and what it replaced
  base: |
    port: 80
    tags: [a, b]
    db:
      host: localhost
      pool: {}
  overrides:
    - keys: {app.yaml: "port: 81\ndb: {user: app}"}
    - text: "tags: [c]\nport: 81"
  explain: |
    port = 81 (o2.yaml:2), was 80 (base:1), was 81 (o1/app.yaml:1)
    tags = ["c"] (o2.yaml:1), was ["a", "b"] (base:2)
    db.host = "localhost" (base:4)
    db.pool = {} (base:5)
    db.user = "app" (o1/app.yaml:2)

- name: deleted, and set again
  base: "{a: 1, b: 2}"
  overrides: [{text: "a: {$patch: delete}\nb: {$patch: delete}\nc: {$patch: delete}"}, {text: "a: 3"}]
  explain: |
    a = 3 (o2.yaml:1), was 1 (base:1), was deleted (o1.yaml:1)
    b = deleted (o1.yaml:2), was 2 (base:1)

- name: a map that is replaced
  base: "a: {x: 1, y: 2}"
  overrides: [{text: "a: {$patch: replace, x: 3}"}]
  explain: |
    a = {x: 3} (o1.yaml:1), was {x: 1, y: 2} (base:1)
    a.x = 3 (o1.yaml:1)

- name: items keep their history when others go
  base: |
    l:
    - {k: a}
    - {k: b, x: 1, y: 1}
    n: [1]
  overrides:
    - text: "l: {$patch: merge, $key: k, $items: [{k: b, x: 2}]}"
    - text: "l: {$patch: merge, $key: k, $items: [{k: a, $patch: delete}, {k: c}]}\nn: {$patch: append, $items: [2]}"
  explain: |
    l[0].k = "b" (o1.yaml:1), was "b" (base:3)
    l[0].x = 2 (o1.yaml:1), was 1 (base:3)
    l[0].y = 1 (base:3)
    l[1].k = "c" (o2.yaml:1)
    l[0] = deleted (o2.yaml:1), was {k: "a"} (base:2)
    n[0] = 1 (base:4)
    n[1] = 2 (o2.yaml:2)

- name: attributes outlive their value
  file: app.yson
  base: "{t=<a=1;b=1>old}"
  overrides: [{file: o.yson, text: "{t=<b=2>new}"}]
  explain: |
    t = <a: 1, b: 2>"new" (o.yson:1), was <a: 1, b: 1>"old" (base:1)
    t.@a = 1 (base:1)
    t.@b = 2 (o.yson:1), was 1 (base:1)

- name: a file that breaks its schema can be explained
  base: "a: 1"
  schema: "required: [b]"
  error: missing property 'b'
  explain: a = 1 (base:1)
