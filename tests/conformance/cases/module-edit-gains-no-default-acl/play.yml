- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        set -e; mkdir d
        for f in a b; do echo old > d/$f; chmod 640 d/$f; done; setfacl -d -m u:33:rwx,o::- d
    - lineinfile: {path: d/a, line: new}
    - template: {dest: d/b, src: t.j2}
    - shell: (stat -c '%n %a' d/*; getfacl -n d/*; cat d/*) > {{ out }}/tree.txt
