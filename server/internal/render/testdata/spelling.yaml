- name: untouched YAML scalars keep their spelling
  base: |
    a: [3.10, 7215e31, 0x1F, +5, 1e3, True, 1., ~]
    b: [Y, n, 10_000, 0b101, 1_0.5, 22:22, 2031-04-05, 2031-04-05 10:00:00]
    c: ["Y", '10_000', !!str 3.10, 100m, 1.2.3]
  overrides: [{text: "d: 2.50"}]
  want: |
    a:
    - 3.10
    - 7215e31
    - 0x1F
    - +5
    - 1e3
    - True
    - 1.
    - null
    b:
    - Y
    - n
    - 10_000
    - 0b101
    - 1_0.5
    - 22:22
    - 2031-04-05
    - 2031-04-05 10:00:00
    c:
    - "Y"
    - "10_000"
    - "3.10"
    - "100m"
    - "1.2.3"
    d: 2.50

- name: so do those that raise a warning
  base: "mode: 0440\ntls: off\n"
  sortKeys: true
  want: "mode: 0440\ntls: off\n"
  warnings: |
    app.yaml:1:7: a number with a leading zero is decimal here, but octal to Helm; start it with 0o for octal, or put it in quotes
    app.yaml:2:6: a plain yes, no, on or off is a string here, but a boolean to Helm; write true or false, or put it in quotes

- name: and keys
  base: "404: a\n'500': b\non: c\n\"y\": d\n"
  overrides: [{text: "{'404': e, 503: f, true: g}"}]
  want: "404: e\n\"500\": b\n503: f\non: c\ntrue: g\n\"y\": d\n"

- name: a string from another format is quoted
  base: "a: 1"
  overrides: [{file: o.yson, text: '{b=N;"80"="1_000"}'}]
  want: "\"80\": \"1_000\"\na: 1\nb: \"N\"\n"

- name: a filled reference is quoted
  interpolate: true
  base: "a: ${cluster.labels.rack:-N}"
  want: "a: \"N\"\n"

- name: quotes that change the meaning for Helm are a change
  base: "country: N # kept otherwise"
  overrides: [{text: "country: 'N'"}]
  want: "country: \"N\"\n"
  diff: ~ /country N "N"

- name: a version that equals the one it overrides
  base: "go: 1.2"
  overrides: [{text: "go: 1.20"}]
  want: "go: 1.2"
  warnings: "o1.yaml:1:5: this is the same number as the one at app.yaml:1:5, so it changes nothing; put a version in quotes"

- name: another format cannot keep the spelling
  base: |
    python: 3.10
    sha: 7215e31
    verbose: Y
    size: 10_000
    fine: [0.50, 2.0, 1.5, 1e6, 22:22, 2031-04-05, "Y"]
    replaced: 1.10
  overrides: [{text: "replaced: '1.10'"}]
  to: json
  want: '{"fine":[0.5,2,1.5,1000000,"22:22","2031-04-05","Y"],"python":3.1,"replaced":"1.10","sha":7.215e+34,"size":"10_000","verbose":"Y"}'
  warnings: |
    app.yaml:1:9: this is a number, which json spells with other digits; put it in quotes if it is a version or a hash
    app.yaml:2:6: this is a number, which json spells with other digits; put it in quotes if it is a version or a hash
    app.yaml:3:10: a plain y or n is a boolean to Helm, but is written to json as a string; write true or false, or put it in quotes
    app.yaml:4:7: this is a number to Helm, but is written to json as a string; write it in decimal digits alone, or put it in quotes

- name: env has no types to lose
  base: "verbose: Y"
  to: env
  want: "VERBOSE='Y'\n"

- name: a TOML date stays a date
  file: app.toml
  base: "at = 2031-04-05T10:00:00Z\nday = 2031-04-05\ntext = '2031-04-05'"
  overrides: [{file: o.toml, text: "x = 1"}]
  want: "at = 2031-04-05T10:00:00Z\nday = 2031-04-05\ntext = \"2031-04-05\"\nx = 1\n"
