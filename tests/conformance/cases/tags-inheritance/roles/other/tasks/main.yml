- shell: echo "other-untagged" >> {{ out }}/{{ inventory_hostname }}.log
- shell: echo "other-always" >> {{ out }}/{{ inventory_hostname }}.log
  tags: always
