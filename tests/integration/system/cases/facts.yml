- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        mkdir -p /etc/ansible/facts.d && cd /etc/ansible/facts.d
        printf '[general]\nKey = value\n' >ini.fact
        printf '#!/bin/sh\necho [1, 2]\n' >program.fact; chmod +x program.fact
        ip link add br-0 address 02:00:00:00:00:01 type bridge; ip link set br-0 addrgenmode none up
        ip address add 10.0.0.2/24 broadcast + dev br-0; ip route add default via 10.0.0.1
    - setup:
    - assert:
        that: ansible_distribution_version == lookup("file", "/etc/debian_version")
    - set_fact:
        some: "{{ ansible_facts | dict2items | selectattr('key', 'match', names) | items2dict }}"
      vars:
        names: (distribution(_file|_major|_release|$)|os_family|.*_mgr|lsb|user_|default_ipv4|all_ipv4|fqdn|hostname|domain|ansible_local|selinux$|system$|is_chroot)
    - include_tasks: thrice.yml
      vars:
        module: debug
        keep: []
        passes: [first]
        steps:
          - msg: "{{ some }}"
    - include_tasks: thrice.yml
      vars:
        module: setup
        keep: [ansible_facts]
        steps:
          - {filter: "ansible_os_*"}
          - {filter: [lo, fips], gather_subset: "!all"}
          - {gather_subset: ["!all", "!min", fips]}
          - {gather_subset: nonsense}
