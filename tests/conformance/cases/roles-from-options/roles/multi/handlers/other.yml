- name: other handler
  shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
