- fail:
  when: item == 2 and inventory_hostname == 'h2'
- shell: echo "step {{ item }}" >> {{ out }}/{{ inventory_hostname }}.log
