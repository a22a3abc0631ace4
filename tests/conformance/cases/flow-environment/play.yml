- hosts: all
  gather_facts: false
  environment: {A: play, B: play, C: play, NUMBER: 5}
  vars:
    extra: {C: "{{ word }}", D: "two words $HOME 'quoted'"}
    word: task
  tasks:
    - block:
        - shell: printf '%s|' "$A" "$B" "$C" "$D" "$NUMBER" > {{ out }}/merged
          environment: "{{ extra }}"
      environment: {B: block}
    - shell: printf '%s|' "$A" "$E" "$FLAG" >> {{ out }}/list
      environment:
        - {A: first, E: "{{ item }}"}
        - {A: second, FLAG: true}
      loop: [1, 2]
    - shell: echo "lookup={{ lookup('env', 'A') }}" >> {{ out }}/{{ inventory_hostname }}.log
