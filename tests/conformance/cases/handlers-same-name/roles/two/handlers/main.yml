- name: restart
  shell: echo "two" >> {{ out }}/{{ inventory_hostname }}.log
