- shell: echo "start" >> {{ out }}/{{ inventory_hostname }}.log
- meta: end_role
  when: inventory_hostname == 'h1'
- shell: echo "rest" >> {{ out }}/{{ inventory_hostname }}.log
