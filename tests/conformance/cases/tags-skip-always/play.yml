- hosts: all
  gather_subset: [min]
  tasks:
    - shell: echo "always" >> {{ out }}/{{ inventory_hostname }}.log
      tags: always
    - shell: echo "untagged" >> {{ out }}/{{ inventory_hostname }}.log
    - shell: echo "tagged {{ ansible_system is defined }}" >> {{ out }}/{{ inventory_hostname }}.log
      tags: x
      notify: note
    - shell: echo "never" >> {{ out }}/{{ inventory_hostname }}.log
      tags: [never, y]
  handlers:
    - name: note
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
