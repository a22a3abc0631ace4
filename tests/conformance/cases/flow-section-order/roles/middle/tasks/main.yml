- shell: echo "role" >> {{ out }}/{{ inventory_hostname }}.log
  notify: note
