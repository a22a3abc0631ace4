- hosts: a
  gather_facts: false
  vars: {way: included}
  tasks:
    - include_role: {name: top}

- hosts: a
  gather_facts: false
  vars: {way: listed}
  roles:
    - role: top
      vars: {given: given with top}
