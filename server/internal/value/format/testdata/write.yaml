# A value, as YSON, and its bytes or the error in each format.
'{n=[5.0; 1e6; 1e21; 1e-7; 7u]}':
  yson: "{\n    n=[\n        5.000000;\n        1000000.000000;\n        1000000000000000000000.000000;\n        1e-7;\n        7u;\n    ];\n}"
  js: 'module.exports = {"n":[5,1000000,1e+21,1e-7,7]}'
  toml: "n = [5.0, 1e+06, 1e+21, 1e-07, 7]\n"
  yaml: "\"n\":\n- 5.0\n- 1000000.0\n- 1.0e+21\n- 1.0e-7\n- 7\n"
  env: "N_0=5.0\nN_1=1000000.0\nN_2=1.0e+21\nN_3=1.0e-7\nN_4=7\n"
'{z={m={}; l=[]; gone=#}; "2 a:b"=[[" it''s\n"]; {k="é😀\x7f"; on=x}]}':
  json: "{\"2 a:b\":[[\" it's\\n\"],{\"k\":\"é😀\x7f\",\"on\":\"x\"}],\"z\":{\"gone\":null,\"l\":[],\"m\":{}}}"
  toml: |
    "2 a:b" = [[" it's\n"], {k = "é😀\u007f", on = "x"}]

    [z]
      l = []
      [z.m]
  yaml: |
    "2 a:b":
    - - " it's\n"
    - k: "é😀\u007f"
      "on": x
    z:
      gone: null
      l: []
      m: {}
  env: "_2_A_B_0_0=' it'\\''s\n'\n_2_A_B_1_K='é😀\x7f'\n_2_A_B_1_ON='x'\n"
  properties: |
    2\ a\:b[0][0]=\ it's\n
    2\ a\:b[1].k=\u00E9\uD83D\uDE00\u007F
    2\ a\:b[1].on=x
'{t=<append=%true>"//t_1"; e={}}':
  yson: "{\n    t=<\n        append=%true;\n    >\n    \"//t_1\";\n    e={\n    };\n}"
  json: '{"e":{},"t":{"$attributes":{"append":true},"$value":"//t_1"}}'
  yaml: "e: {}\nt:\n  \"$attributes\":\n    append: true\n  \"$value\": //t_1\n"
  toml: 'f:1:18: toml cannot hold YSON attributes, at t'
  env: 'f:1:18: env cannot hold YSON attributes, at t'
'{a=["hunter2\xff"]}':
  yson: "{\n    a=[\n        \"hunter2\\377\";\n    ];\n}"
  json: 'f:1:5: json cannot hold a string that is not valid UTF-8, at a[0]'
  yaml: 'f:1:5: yaml cannot hold a string that is not valid UTF-8, at a[0]'
  toml: 'f:1:5: toml cannot hold a string that is not valid UTF-8, at a[0]'
  properties: 'f:1:5: properties cannot hold a string that is not valid UTF-8, at a[0]'
'{"\xff"=1}':
  js: 'f:1:2: js cannot hold a key that is not valid UTF-8, at "\xff"'
  env: 'f:1:2: env cannot hold a key that is not valid UTF-8, at "\xff"'
'{a=%-inf}':
  json: 'f:1:4: json cannot hold NaN or an infinity, at a'
  env: 'f:1:4: env cannot hold NaN or an infinity, at a'
  toml: "a = -inf\n"
  yaml: "a: -.inf\n"
'[1]':
  toml: 'f:1:1: toml cannot hold a list in place of a map, at the root'
  env: 'f:1:1: env cannot hold a list in place of a map, at the root'
'{t=[{a=[#]}]}':
  toml: 'f:1:9: toml cannot hold null in a list, at t[0].a[0]'
  env: ''
'{a=9223372036854775808u}':
  toml: 'f:1:4: toml cannot hold an integer beyond int64, at a'
'{a={b=1}; a_b=2; "a.b"=3}':
  env: 'f:1:24: env cannot hold a second value named A_B, after a.b, at "a.b"'
  properties: 'f:1:24: properties cannot hold a second value named a.b, after a.b, at "a.b"'
'{""=1}':
  env: 'f:1:5: env cannot hold an empty name, at ""'
'{a="\0"}':
  env: 'f:1:4: env cannot hold a string with a NUL character, at a'
  properties: "a=\\u0000\n"
"{__proto__={admin=%true}; a=[{__proto__=1}]}":
  js: 'module.exports = {["__proto__"]:{"admin":true},"a":[{["__proto__"]:1}]}'
  json: '{"__proto__":{"admin":true},"a":[{"__proto__":1}]}'
