- name: inside import
  shell: echo "imported" >> {{ out }}/{{ inventory_hostname }}.log
- name: not notified
  shell: echo "wrong" >> {{ out }}/{{ inventory_hostname }}.log
