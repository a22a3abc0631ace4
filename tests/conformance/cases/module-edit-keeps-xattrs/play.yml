- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        set -e; mkdir w; cd w
        for f in a b; do echo old > $f; setfattr -n user.note -v kept $f; done
        setfacl -m u:33:rw,g::- a; /usr/sbin/setcap cap_net_bind_service=ep b
    - copy: {src: w/a, dest: ./w/c, remote_src: true}
    - lineinfile: {path: w/a, line: new, backup: true}
    - copy: {dest: ./w/b, content: new}
    - shell: cd w; mv a.*~ backup; (stat -c '%n %a' *; getfattr -d -m - -e hex *; cat *) > {{ out }}/tree.txt
