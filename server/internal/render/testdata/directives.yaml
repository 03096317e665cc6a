- name: delete and replace
  base: "{a: {x: 1, y: 2}, b: {x: 1}, c: 3}"
  overrides: [{text: "{a: {x: {$patch: delete}}, b: {$patch: replace, z: 3}, c: {$patch: delete}}"}]
  to: json
  want: '{"a":{"y":2},"b":{"z":3}}'

- name: none reaches the output from a new map
  base: "n: null"
  overrides:
    - text: |
        gone: {$patch: delete}
        n: {$patch: append, $items: [1]}
        new: {x: {$patch: delete}, l: {$patch: merge, $key: k, $items: [{k: 1, y: {$patch: delete}}]}}
  to: json
  want: '{"n":[1],"new":{"l":[{"k":1}]}}'

- name: each layer appends
  base: "l: [1]"
  overrides: [{text: "l: {$patch: append, $items: [1]}"}, {text: "l: {$patch: append, $items: [{$$patch: 2}]}"}]
  to: json
  want: '{"l":[1,1,{"$patch":2}]}'

- name: merge takes its items in order
  base: "l: [{k: a, x: 1}, plain, {k: b, x: 1}, {k: c, x: 1}, {k: 1}]"
  overrides:
    - text: |
        l:
          $patch: merge
          $key: k
          $items:
            - {k: c, y: 2}
            - {k: a, $patch: delete}
            - {k: absent, $patch: delete}
            - {k: b, $patch: replace, y: 2}
            - {k: "1"}
            - {k: a, y: 3}
            - {k: a, z: 4}
  to: json
  want: '{"l":["plain",{"k":"b","y":2},{"k":"c","x":1,"y":2},{"k":1},{"k":"1"},{"k":"a","y":3,"z":4}]}'
  warnings: |
    o1.yaml:9:7: no item has this "k", so it is added as a new one; did you mean the one at app.yaml:1:54, which differs only in spelling or type?
    o1.yaml:11:7: this item has the same "k" as the one at line 10, so it changes that one instead of being another; to keep both, give $key a list of the fields that tell them apart

- name: in a base a directive is data
  base: "a: {$patch: delete}"
  overrides: [{text: "b: {$$patch: replace}"}]
  to: json
  want: '{"a":{"$patch":"delete"},"b":{"$patch":"replace"}}'

- name: unknown
  overrides: [{text: "a: {$patch: delet}"}]
  error: 'o1.yaml:1:13: unknown directive: $patch is delete, replace, append or merge, and $$patch is a literal key; did you mean "delete"?'

- name: extra key
  overrides: [{text: "a: {$patch: append, items: [1]}"}]
  error: 'o1.yaml:1:21: $patch: append takes no key "items"; did you mean "$items"?'

- name: extra key beside delete
  overrides: [{text: "a: {$patch: delete, b: 1}"}]
  error: '$patch: delete takes no key "b"'

- name: missing key
  overrides: [{text: "a: {$patch: merge, $items: []}"}]
  error: "$patch: merge needs the key $key"

- name: items that are no list
  overrides: [{text: "a: {$patch: append, $items: x}"}]
  error: $items must be a list

- name: append to a map
  base: "a: {x: 1}"
  overrides: [{text: "a: {$patch: append, $items: [1]}"}]
  error: "o1.yaml:1:4: this directive needs a list, but the value to change, from app.yaml:1:4, is a map"

- name: an item without the field
  overrides: [{text: "a: {$patch: merge, $key: name, $items: [{nme: x}]}"}]
  error: must be a map with the field "name"

- name: several matches
  base: "a:\n- k: 1\n- k: 1\n"
  overrides: [{text: "a: {$patch: merge, $key: k, $items: [{k: 1}]}"}]
  error: 2 items of the list have this item's "k", the first two at app.yaml:2:3 and app.yaml:3:3

- name: delete at the root
  overrides: [{text: "$patch: delete"}]
  error: cannot remove the whole document

- name: deep inside a plain list
  overrides: [{text: "a: [{b: [{c: {$patch: delete}}]}]"}]
  error: "o1.yaml:1:14: a directive cannot stand inside a list"

- name: inside appended items
  overrides: [{text: "a: {$patch: append, $items: [{$patch: replace}]}"}]
  error: a directive cannot stand inside a list

- name: in the attributes of a list's item
  overrides: [{file: o.yson, text: '{a=[<"$patch"=delete>1]}'}]
  error: a directive cannot stand inside a list
