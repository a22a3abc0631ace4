- hosts: all
  gather_facts: false
  tasks:
    - {acme.net.port: , module_defaults: {acme.net.old_port: {data: by old name}}, register: renamed}
    - {acme.net.port: , module_defaults: {acme.net.device: {data: wrong}}, register: borrowed}
    - {acme.net.vlan: , module_defaults: {acme.net.device: {data: by action}}, register: routed}
    - {acme.net.vlan: , module_defaults: {acme.net.plain: {data: wrong}}, register: behind}
    - {acme.net.plain: , module_defaults: {group/acme.net.odd: {data: grouped}}, register: plain}
    - {acme.net.ping: , module_defaults: {ping: {data: wrong}}, register: namesake}
    - set_fact: {results: "{{ [renamed, borrowed, routed, behind, plain, namesake] }}"}
    - copy:
        dest: "{{ out }}/result.json"
        content: "{{ results | map(attribute='data') | zip(results | map(attribute='by_action', default=false)) | list | to_json }}"
