- name: hidden whether it won, was replaced or was deleted
  base: |
    db: {user: app, password: hunter2-old}
    tokens: {a: hunter2-a, b: hunter2-b}
  sensitive: [/db/password, /tokens]
  overrides: [{text: "{db: {password: hunter2-new}, tokens: {a: {$patch: delete}, c: [hunter2-c]}}"}]
  to: json
  want: '{"db":{"password":"hunter2-new","user":"app"},"tokens":{"b":"hunter2-b","c":["hunter2-c"]}}'
  explain: |
    db.user = "app" (base:1)
    db.password = <sensitive> (o1.yaml:1), was <sensitive> (base:1)
    tokens.b = <sensitive> (base:2)
    tokens.c = <sensitive> (o1.yaml:1)
    tokens.a = deleted (o1.yaml:1), was <sensitive> (base:2)
  diff: |
    ~ /db/password <sensitive> <sensitive>
    - /tokens/a <sensitive>
    + /tokens/c <sensitive>

- name: hidden inside a larger value
  base: "users: [{name: a, key: hunter2}]"
  sensitive: [/users/*/key, /new/a~1b]
  overrides: [{text: "{users: none, new: {a/b: hunter2, c: 1}}"}]
  warnings: "o1.yaml:1:9: a string replaces all of a list at app.yaml:1:8; write {$patch: replace, $value: ...} if that is meant"
  diff: |
    ~ /users [{name: "a", key: "<sensitive>"}] "none"
    + /new {"a/b": "<sensitive>", c: 1}

- name: hidden in an item that a merge moved
  base: "users: [{name: a, key: hunter2-a}, {name: b, key: hunter2-b}]"
  sensitive: [/users/*/key]
  overrides: [{text: "users: {$patch: merge, $key: name, $items: [{name: a, $patch: delete}, {name: b, key: hunter2-c}]}"}]
  diff: |
    ~ /users/0/name "a" "b"
    ~ /users/0/key <sensitive> <sensitive>
    - /users/1 {name: "b", key: "<sensitive>"}

- name: hidden in an env file, whose names differ from its paths
  base: "db: {password: hunter2}"
  to: env
  sensitive: [/db/password]
  overrides: [{text: "db: {password: hunter2!}"}]
  diff: ~ /db/password <sensitive> <sensitive>

- name: hidden in attributes
  file: app.yson
  base: "{a=<token=hunter2>1;b=<x=hunter2>1}"
  sensitive: [/a/@token, /b]
  overrides: [{file: o.yson, text: "{a=<token=hunter2x>1;b=<x=hunter2x>1}"}]
  diff: |
    ~ /a/@token <sensitive> <sensitive>
    ~ /b/@x <sensitive> <sensitive>

- name: hidden when a reference fills it
  interpolate: true
  base: "password: ${node.db.properties.password}"
  sensitive: [/password]
  explain: password = <sensitive> (base:1)
  want: "password: hunter2\n"

- name: the empty pointer hides everything
  base: "a: hunter2"
  sensitive: [""]
  explain: a = <sensitive> (base:1)

- name: a schema's message does not quote it
  base: "{password: hunter2, list: [hunter2], name: x}"
  sensitive: [/password, /list/0]
  schema: "properties: {password: {pattern: '^a'}, list: {contains: {pattern: '^a'}}, name: {pattern: '^a'}}"
  error: |
    app.yaml:1:12: password: <sensitive> does not satisfy the schema's #/properties/password/pattern
    app.yaml:1:27: list: <sensitive> does not satisfy the schema's #/properties/list/contains
    app.yaml:1:44: name: 'x' does not match pattern '^a'

- name: a password that looks like a reference is not quoted
  interpolate: true
  base: "password: a${hunter2}"
  sensitive: [/password]
  error: unknown reference in a sensitive value

- name: nor one that looks like a known reference
  interpolate: true
  base: "password: a${cluster.vars.hunter2}"
  sensitive: [/password]
  error: cannot fill a reference in a sensitive value

- name: a syntax error quotes nothing
  overrides: [{file: o.json, text: '{"password": hunter2}'}]
  error: "o.json:1:14: "

- name: a writer's error quotes nothing
  base: 'password: "hunter2\0"'
  sensitive: [/password]
  to: env
  error: password

- name: a path with dots is no pointer
  sensitive: [db.password]
  error: '"db.password" is no JSON Pointer; did you mean "/db/password"?'
