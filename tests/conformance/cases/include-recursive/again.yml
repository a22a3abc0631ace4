- set_fact: {count: "{{ count | default(0) | int + 1 }}"}
- include_tasks: again.yml
  when: count | int < 4
- shell: echo "unwinding {{ count }}" >> {{ out }}/{{ inventory_hostname }}.log
