- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/true
      notify: [third, first, third]
    - debug:
      notify: unused
    - debug:
      changed_when: inventory_hostname == 'h2'
      notify: topic
  handlers:
    - name: first
      shell: echo "first" >> {{ out }}/{{ inventory_hostname }}.log
      notify: second
    - name: second
      shell: echo "second" >> {{ out }}/{{ inventory_hostname }}.log
    - name: unused
      shell: echo "unused" >> {{ out }}/{{ inventory_hostname }}.log
    - name: third
      shell: echo "third" >> {{ out }}/{{ inventory_hostname }}.log
    - shell: echo "nameless" >> {{ out }}/{{ inventory_hostname }}.log
      listen: [topic, other]
    - name: conditional
      shell: echo "conditional" >> {{ out }}/{{ inventory_hostname }}.log
      listen: topic
      when: false
