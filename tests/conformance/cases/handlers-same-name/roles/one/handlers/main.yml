- name: restart
  shell: echo "one" >> {{ out }}/{{ inventory_hostname }}.log
