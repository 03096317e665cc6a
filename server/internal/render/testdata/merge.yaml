- name: maps merge and the rest replaces
  base: "{a: {x: 1}, b: 1, c: [1, 2], d: {x: 1}, e: {x: 1, y: {z: 1}}}"
  overrides: [{text: "{a: 5, b: {y: 2}, c: [3], d: {}, e: {y: {w: 2}}, e.x: 9}"}]
  to: json
  want: '{"a":5,"b":{"y":2},"c":[3],"d":{"x":1},"e":{"x":1,"y":{"w":2,"z":1}},"e.x":9}'
  warnings: |
    o1.yaml:1:5: an integer replaces all of a map at app.yaml:1:5; write {$patch: replace, $value: ...} if that is meant
    o1.yaml:1:50: "e.x" is one key, not a path, so it leaves the value at app.yaml:1:48 as it is; nest the keys to reach that

- name: null deletes nothing
  base: "a: 1"
  overrides: [{text: "{a: null, b: ~}"}]
  to: json
  want: '{"a":null,"b":null}'

- name: the documents of an override apply in order
  base: "{a: 1, b: 1}"
  overrides: [{text: "a: {$patch: delete}\n---\n---\nb: {$patch: delete}\nc: 1\n---\nc: 2\n"}]
  to: json
  want: '{"c":2}'

- name: a replaced key keeps its place and new keys follow
  file: app.yson
  base: "{z=1;a=1}"
  overrides: [{file: o.toml, text: "y = 2\nb = 2\nz = 2"}]
  want: "{\n    z=2;\n    a=1;\n    y=2;\n    b=2;\n}"

- name: sortKeys sorts every map, also in lists and attributes
  file: app.yson
  base: "{z=<b=1;a=2>[{y=1;X=2}];a=1}"
  sortKeys: true
  want: |-
    {
        a=1;
        z=<
            a=2;
            b=1;
        >
        [
            {
                X=2;
                y=1;
            };
        ];
    }

- name: sortKeys writes afresh even when nothing changes
  base: "b: 1 # kept otherwise\na: 2\n"
  sortKeys: true
  want: "a: 2\nb: 1\n"

- name: overrides that change no value change no byte
  base: "b: 1 # a comment\r\na: {x: 0x10}\r\n"
  overrides: [{text: "b: 2"}, {text: "{$patch: replace, a: {x: 16}, b: 1}"}, {text: " \n"}, {text: "# nothing"}]
  want: "b: 1 # a comment\r\na: {x: 0x10}\r\n"

- name: a change of type is a change
  file: app.yson
  base: "{a=1}"
  overrides: [{file: o.yson, text: "{a=1u}"}]
  want: "{\n    a=1u;\n}"

- name: a binary base is written as text
  file: app.yson
  base: "{a=\x05}"
  want: "{\n    a=%true;\n}"

- name: a base is parsed even with no override
  file: app.yson
  base: "{a=1;\na=2}"
  error: "app.yson:2:1: "

- name: attributes merge, stay, and go with replace
  file: app.yson
  base: "{a=<x=1;y=2>1;b=<x=1>1;c=<x=1>{k=1};d=<x=1>1}"
  overrides: [{file: o.yson, text: '{a=<y=3>2;b=2;c={"$patch"=replace};d=<x={"$patch"=delete}>1}'}]
  to: json
  want: '{"a":{"$attributes":{"x":1,"y":3},"$value":2},"b":{"$attributes":{"x":1},"$value":2},"c":{},"d":1}'

- name: an empty override leaves a list as it is
  base: "[1]"
  overrides: [{text: "{}"}]
  want: "[1]"

- name: a blank YAML base is an empty map
  base: "# all defaults\n"
  overrides: [{text: "a: 1"}]
  want: "a: 1\n"

- name: a base with nothing at all in it warns
  base: "\n"
  to: json
  want: "{}"
  warnings: "app.yaml: the base is blank; if that is meant, put a comment in it"

- name: an error says when the base's format was a guess
  file: stdin
  base: "a: 1"
  to: json
  error: (it was read as json; baseFormat or --from sets another format)

- name: a blank JSON base is refused
  file: app.json
  base: " "
  error: "app.json: the base is blank"

- name: a base is one document
  base: "a: 1\n---\nb: 2\n"
  error: "app.yaml:3:1: a base is one document"

- name: an override is a map
  base: "a: 1"
  overrides: [{text: "- a"}]
  error: "o1.yaml:1:1: an override must be a map, and this is a list"

- name: a value that the format cannot hold names its path
  base: "a: [1, null]"
  to: toml
  error: "a[1]"

- name: the file's extension chooses the output
  file: common.js
  base: "{a=%true}"
  want: 'module.exports = {"a":true}'

- name: a text file passes through
  file: nginx.conf
  to: text
  base: "server { ${x}\n"
  overrides: [{keys: {nginx.conf: " "}}]
  want: "server { ${x}\n"

- name: a text file takes no override
  file: motd.txt
  base: hello
  overrides: [{keys: {motd.txt: bye}}]
  error: '"motd.txt" is a text file, which takes no override'

- name: text is not converted
  from: text
  to: json
  error: text cannot be turned into json

- name: an unknown extension asks for a format
  file: nginx.conf
  base: "server {}"
  error: does not tell the base's format

- name: a file's name is no path
  file: ../app.yaml
  error: cannot be a path
