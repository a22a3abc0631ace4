- hosts: all
  gather_facts: false
  vars: {a: play, b: play, c: play, d: play, e: play}
  vars_files: [file.yml]
  tasks:
    - include_vars: included.yml
    - block:
        - block:
            - shell: echo "{{ a }} {{ b }} {{ c }} {{ d }} {{ e }}" >> {{ out }}/{{ inventory_hostname }}.log
              vars: {d: task, e: task}
          vars: {c: inner}
      vars: {b: outer, c: outer}
    - set_fact: {e: fact, forced: fact}
    - include_vars: included.yml
    - include_tasks: show.yml
      vars: {e: parameter}
    - import_tasks: show.yml
      vars: {e: import}
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "next {{ a is defined }} {{ e }} {{ later }}" >> {{ out }}/{{ inventory_hostname }}.log
