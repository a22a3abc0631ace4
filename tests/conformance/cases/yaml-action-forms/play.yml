- hosts: all
  gather_facts: false
  vars:
    parameters: {dest: "{{ out }}/from-variable", content: variable}
    word: two words
  tasks:
    - action: copy dest={{ out }}/action content="{{ word }}"
    - action: {module: copy, dest: "{{ out }}/module", content: map}
    - copy: dest={{ out }}/both content=inline
      args: {content: args, mode: "0600"}
    - copy: "{{ parameters }}"
    - copy: dest={{ out }}/escapes content='a\nb=c\'d'
    - shell: echo a=b   c > kept chdir={{ out }}
    - shell: |
        if true; then
          echo "it's" > {{ out }}/block
        fi
    - command:
        argv: [touch, "{{ out }}/{{ word }}"]
    - ansible.legacy.command: {cmd: touch cmd, chdir: "{{ out }}"}
