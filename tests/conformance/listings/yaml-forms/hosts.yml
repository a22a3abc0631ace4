web:
  hosts:
    w[1:2]:2222: &shared {mode: 0644, flag: yes, day: 2024-01-02, raw: !unsafe "{{ a }}", tpl: "{{ b }}"}
    w3:
      <<: *shared
      flag: no
  vars:
    ansible_group_priority: 3
    who: web
  stray: {a: 1}
single:
  hosts: only
  children: web
nothing:
skipped: [a, b]
all:
  hosts:
    direct:
    w1: {extra: 1}
  children:
    ungrouped:
      hosts: {loose: , w2: }
    zulu:
      hosts: {w1: }
      vars: {who: zulu}
      children:
