# Ten tasks that every tool has to run in Python on the node.
- hosts: all
  gather_facts: false
  tasks:
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.api", value: "api on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.scheduler", value: "scheduler on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.proxy", value: "proxy on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.dns", value: "dns on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.metrics", value: "metrics on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.ingress", value: "ingress on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.storage", value: "storage on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.backup", value: "backup on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.audit", value: "audit on {{ inventory_hostname }}"}
    - setting: {path: "{{ base }}/{{ inventory_hostname }}.registry", value: "registry on {{ inventory_hostname }}"}
