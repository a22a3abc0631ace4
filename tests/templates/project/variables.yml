n: 5
s: hello
l: [1, 2, 3]
d: {a: 1, b: {c: 2}}
nul: null
t: true
ref: "{{ n + 1 }}"
ref2: "{{ ref }}"
bad: "{{ nope }}"
half: {ok: 1, "no": "{{ nope }}"}
cyc: "{{ cyc }}"
u: [{k: a, v: 1}, {k: b}]
numstr: "007"
broken: "{{ 1 / 0 }}"
holes: "{{ [1, nope] }}"
sibling: {a: 1, b: "{{ sibling.a + 1 }}"}
keyed: {"{{ s }}": 1}
maybe: "{{ nope | default(omit) }}"
day: 2024-02-29
stamp: 2024-02-29 13:05:09
text: "one two\nthree\n\n  four\n"
people:
  - {name: ana, age: 31, team: Red, keys: [k1, k2], address: {city: Oslo}}
  - {name: Bo, age: 25, team: blue, keys: [], address: {city: Lima}}
  - {name: cy, age: 31, team: red, keys: [k3], address: {city: Oslo}}
tricky: ["", " a", "a ", "yes", "1", "1.5", "~", "a: b", "a #b", "- a", "it's", "é", "a\tb", "a\nb", "a\n", "a\n\nb", "a \nb", "[a]", "a,b", "*", "010", "1e3", "=", "<<", "2024-01-01", "a:b", "---", "?", "\e"]
long: the quick brown fox jumps over the lazy dog and keeps running through the forest until the night falls on the hills
addresses: [192.168.1.5, 192.168.1.5/24, 192.168.1.0/24, 192.168.1.255/24, 10.0.0.1/31, 10.0.0.0/31, 8.8.8.8/32, 127.0.0.1, 224.0.0.1, 169.254.1.1, 10.1.0.0/255.255.0.0, "::1", "fe80::1/64", "2001:db8::/32", "2a00:1450::5/64", "::ffff:1.2.3.4", "2002:c000:0204::1", host.example, "", 3232235777, "42/8", 1.2.3, true]
huge: [18446744073709551616, -9223372036854775809, 0xffffffffffffffffffffffffffffffffff, 0777777777777777777777777, 99999999999999999999:30, 1_000_000_000_000_000_000_000]
ids: '{"a": 10276657743932975437, "b": 9276657743932975437, "c": [-123456789012345678901234567890, -0, 1e2, "12345678901234567890123"]}'
js: '{"name": "{{ n }}",  "on": true}'
jl: '["{{ s }}",  null]'
