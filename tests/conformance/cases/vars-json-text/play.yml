- hosts: all
  gather_facts: false
  vars: {n: 1, js: '{"name": "{{ n }}"}', names: '["{{ n }}",  "b"]'}
  tasks:
    - shell: printf '%s %s %s' "$X" "$Y" {{ js | quote }}
      environment: {X: '{"name": "{{ n }}"}', Y: "{{ names }}"}
      register: r
    - command: {argv: [printf, "%s", '{"argument":  {{ n }}}']}
      register: printed
    - set_fact: {kept: "{{ printed.stdout }}", nested: {inner: "{{ js }}"}}
    - copy: {dest: "{{ out }}/content", content: "{{ kept }}"}
    - lineinfile: {path: "{{ out }}/lines", line: "{{ item }}", create: true, mode: "0644"}
      loop: ["{{ js }}", '["item",  {{ n }}]', "{{ nested.inner }}!", "got {{ r.stdout }}", "is {{ kept }}"]
