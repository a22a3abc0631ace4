- shell: echo "other {{ v }} {{ d }}" >> {{ out }}/{{ inventory_hostname }}.log
  notify: other handler
