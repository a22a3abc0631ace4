- hosts: all
  gather_facts: false
  roles: [one, two]
  tasks:
    - command: /bin/true
      notify: restart
    - meta: flush_handlers
    - command: /bin/true
      notify: "one : restart"
    - meta: flush_handlers
    - command: /bin/true
      notify: [restart web, "{{ 'twi' ~ 'ce' }}"]
  vars: {service: web}
  handlers:
    - name: restart {{ service }}
      shell: echo "templated" >> {{ out }}/{{ inventory_hostname }}.log
    - name: twice
      shell: echo "earlier" >> {{ out }}/{{ inventory_hostname }}.log
    - name: twice
      shell: echo "later" >> {{ out }}/{{ inventory_hostname }}.log
