- name: shared key, file, then set and file, each with its YAML twin
  set: web
  file: ytserver-x.yson
  base: "{l=[]}"
  overrides:
    - keys:
        web--ytserver-x.yaml: "l: {$patch: append, $items: [6]}"
        web--ytserver-x.yson: '{l={"$patch"=append;"$items"=[5]}}'
        ytserver-x.yaml: "l: {$patch: append, $items: [4]}"
        ytserver-x.yson: '{l={"$patch"=append;"$items"=[3]}}'
        ytserver-all.yaml: "l: {$patch: append, $items: [2]}"
        ytserver-all.yson: '{l={"$patch"=append;"$items"=[1]}}'
    - keys:
        ytserver-all.yaml: "l: {$patch: append, $items: [7]}"
  to: json
  want: '{"l":[1,2,3,4,5,6,7]}'

- name: a key that is shared and the file's own applies once
  file: ytserver-all.yson
  base: "{}"
  overrides: [{keys: {ytserver-all.yaml: "l: {$patch: append, $items: [1]}"}}]
  to: json
  want: '{"l":[1]}'

- name: sharedKeys take the place of the default, and a key with no extension is in the base's format
  file: ytserver-x.yson
  from: toml
  sharedKeys: [common]
  overrides: [{keys: {common: "a = 1", ytserver-all.yson: "{b=1}"}}]
  to: json
  want: '{"a":1}'
  warnings: 'o1[ytserver-all.yson]: the key "ytserver-all.yson" matches no file; did you mean "ytserver-x.yson"?'

- name: braces are JSON or YSON under any key
  file: app.toml
  overrides: [{keys: {app.toml: "\n {a=%true}"}}, {keys: {app.toml: '{"b": 1}'}}, {keys: {app.toml: "c = 2"}}]
  want: "a = true\nb = 1\nc = 2\n"

- name: a YSON key takes no JSON
  file: app.yson
  base: "{}"
  overrides: [{keys: {app.yson: '{"a": 1}'}}]
  error: "o1[app.yson]:1:5: "

- name: broken JSON in braces is reported as JSON
  file: app.json
  base: "{}"
  overrides: [{keys: {app.json: "{\"a\": 1,\n \"b\": 2,\n}"}}]
  error: "o1[app.json]:2:8: JSON allows no trailing comma"

- name: broken YSON in braces is reported as YSON
  overrides: [{keys: {app.yaml: "{a=1;\nb=2\nc=3}"}}]
  error: "o1[app.yaml]:3:1: "

- name: keys that match nothing warn, and are not parsed
  set: web
  file: app.yson
  base: "{}"
  overrides: [{keys: {ap.yson: "{broken", database--app.yson: "{a=1}", cypress-patch.yson: "{}", notes: "?"}}]
  want: "{}"
  warnings: |
    o1[ap.yson]: the key "ap.yson" matches no file; did you mean "app.yson"?
    o1[cypress-patch.yson]: the key "cypress-patch.yson" matches no file; it patches a running cluster, which Berth does not do
    o1[database--app.yson]: the key "database--app.yson" matches no file; it applies only to the config set "database"
    o1[notes]: the key "notes" matches no file

- name: a broken override is skipped whole
  set: web
  base: "{a: 1, b: 1}"
  overrides:
    - skip: true
      keys:
        app.yaml: "b: 2\n---\na: {$patch: append, $items: [1]}"
        web--app.yaml: "c: 3"
  to: json
  want: '{"a":1,"b":1,"c":3}'
  warnings: |
    o1[app.yaml]:3:4: this directive needs a list, but the value to change, from app.yaml:1:5, is an integer; override "app.yaml" of "o1" is skipped

- name: the same override fails without skip
  set: web
  base: "{a: 1, b: 1}"
  overrides:
    - keys:
        app.yaml: "b: 2\n---\na: {$patch: append, $items: [1]}"
        web--app.yaml: "c: 3"
  to: json
  error: this directive needs a list

- name: each ConfigMap of a manifest is a set, and other kinds are ignored
  overrides:
    - text: |
        {apiVersion: v1, kind: Secret, data: {app.yaml: "secret: 1"}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {app.yaml: "a: 1\nb: 1"}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: empty}, data: null}
        ---
        apiVersion: v1
        kind: List
        items:
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: two}, binaryData: {app.yaml: "Yjog\nMg=="}}
  want: "a: 1\nb: 2\n"
  explain: |
    a = 1 (one/app.yaml:1)
    b = 2 (two/app.yaml:1), was 1 (one/app.yaml:2)

- name: a document that only mentions ConfigMap is plain
  overrides: [{text: "kind: ConfigMap"}]
  want: "kind: ConfigMap\n"

- name: a misspelt manifest warns
  overrides: [{text: "{apiVersion: v1, kind: configmap, data: {a: b}}"}]
  to: json
  want: '{"apiVersion":"v1","data":{"a":"b"},"kind":"configmap"}'
  warnings: "o1.yaml:1:1: this applies as it is, not by its keys: a manifest has exactly apiVersion: v1 and kind: ConfigMap (--plain silences this)"

- name: a ConfigMap holds text
  overrides: [{text: "apiVersion: v1\nkind: ConfigMap\ndata:\n  app.yaml:\n    a: 1\n"}]
  error: 'o1.yaml:5:5: a ConfigMap holds text, and "app.yaml" is a map'

- name: a key in both parts of a ConfigMap
  overrides: [{text: "{apiVersion: v1, kind: ConfigMap, data: {a: ''}, binaryData: {a: ''}}"}]
  error: is in both data and binaryData

- name: binaryData that is not base64
  overrides: [{text: "{apiVersion: v1, kind: ConfigMap, binaryData: {a: '?'}}"}]
  error: is not base64

- name: braces under a YAML key may be YAML, JSON or YSON
  base: "a: 1"
  overrides: [{keys: {app.yaml: "{a: 2}"}}, {keys: {app.yaml: '{"b": 3}'}}, {keys: {app.yaml: "{c=4}"}}]
  want: "a: 2\nb: 3\nc: 4\n"

- name: broken YSON does not pass for YAML
  overrides: [{keys: {app.yaml: "{a=1, b=2}"}}]
  error: must be JSON, YSON or YAML here
