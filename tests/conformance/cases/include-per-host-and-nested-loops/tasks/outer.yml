- shell: echo "{{ outer }} {{ at }} {{ item }}" >> {{ out }}/{{ inventory_hostname }}.log
  loop: [1, 2]
