- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - wait_for: {path: "{{ out }}/h2.log", search_regex: last, timeout: 60}
      when: inventory_hostname == 'h1'
    - include_tasks: more.yml
    - shell: echo "last" >> {{ out }}/{{ inventory_hostname }}.log
      notify: finish
  handlers:
    - name: finish
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
