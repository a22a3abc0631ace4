- shell: echo "{{ e }} {{ forced }}" >> {{ out }}/{{ inventory_hostname }}.log
  vars: {e: task}
