- name: step one
  shell: echo "one" >> {{ out }}/{{ inventory_hostname }}.log
- name: step two
  shell: echo "two" >> {{ out }}/{{ inventory_hostname }}.log
