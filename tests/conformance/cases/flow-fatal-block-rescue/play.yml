- hosts: all
  gather_facts: false
  tasks:
    - block:
        - fail:
          when: inventory_hostname == 'h2'
        - shell: echo "not-reached" >> {{ out }}/{{ inventory_hostname }}.log
      rescue:
        - shell: echo "rescue" >> {{ out }}/{{ inventory_hostname }}.log
      any_errors_fatal: true
    - shell: echo "after" >> {{ out }}/{{ inventory_hostname }}.log
    - fail:
      when: inventory_hostname == 'h3'
      ignore_errors: true
      any_errors_fatal: true
    - shell: echo "ignored-is-not-fatal" >> {{ out }}/{{ inventory_hostname }}.log
