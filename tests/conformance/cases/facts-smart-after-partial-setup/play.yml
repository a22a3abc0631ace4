- hosts: all
  gather_facts: false
  tasks:
    - setup: {gather_subset: ['!all', '!min', env]}

- hosts: all
  gather_subset: min
  tasks:
    - copy: {dest: "{{ out }}/second", content: "{{ ansible_facts.user_id is defined }}"}

- hosts: all
  tasks:
    - copy: {dest: "{{ out }}/third", content: "{{ ansible_facts.mounts is defined }}"}
