- hosts: all
  gather_facts: false
  roles: [private]
  tasks:
    - shell: echo "{{ hidden is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
      notify: [absent, note]
    - shell: echo "skipped" >> {{ out }}/{{ inventory_hostname }}.log
      tags: slow
    - fail:
      when: inventory_hostname == 'h1'
    - shell: echo "not-reached" >> {{ out }}/{{ inventory_hostname }}.log
  handlers:
    - name: note
      shell: echo "forced" >> {{ out }}/{{ inventory_hostname }}.log
