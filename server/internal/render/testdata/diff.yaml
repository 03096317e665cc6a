- name: by path, with types
  file: app.yson
  base: "{a=1;b={x=1;y=2};c=1;n=%nan}"
  overrides: [{file: o.yson, text: '{a=1u;b={x={"$patch"=delete};z=[1]};c=1.}'}]
  diff: |
    ~ /a 1 1u
    - /b/x 1
    + /b/z [1]
    ~ /c 1 1.0

- name: one item put in or taken out is one change
  base: "{a: [1, 2, 3], b: [1, 2, 3], c: [1, 2]}"
  overrides: [{text: "{a: [0, 1, 2, 3], b: [1, 3], c: [2, 1]}"}]
  diff: |
    + /a/0 0
    - /b/1 2
    ~ /c/0 1 2
    ~ /c/1 2 1

- name: what the format cannot show is no change
  file: app.toml
  base: "a = 1 # one"
  overrides: [{file: o.yson, text: "{a=1u;b=#}"}]
  want: "a = 1\n"
  diff: ""

- name: a js module
  base: "a: 1"
  to: js
  overrides: [{text: "a: 2"}]
  diff: ~ /a 1 2

- name: properties
  base: "a: [1]"
  to: properties
  overrides: [{text: "a: [1, x]"}]
  diff: + /a/1 "x"
