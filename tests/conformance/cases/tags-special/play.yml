- hosts: all
  gather_facts: false
  tasks:
    - shell: echo "untagged" >> {{ out }}/{{ inventory_hostname }}.log
    - shell: echo "always" >> {{ out }}/{{ inventory_hostname }}.log
      tags: always
    - shell: echo "never" >> {{ out }}/{{ inventory_hostname }}.log
      tags: never
    - shell: echo "never-but-asked" >> {{ out }}/{{ inventory_hostname }}.log
      tags: [never, debug]
    - shell: echo "comma" >> {{ out }}/{{ inventory_hostname }}.log
      tags: a,b
    - shell: echo "number" >> {{ out }}/{{ inventory_hostname }}.log
      tags: [1]
    - shell: echo "skipped-wins" >> {{ out }}/{{ inventory_hostname }}.log
      tags: [b, slow]
    - shell: echo "{{ ansible_run_tags | sort | join(',') }} {{ ansible_skip_tags | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
      tags: always
