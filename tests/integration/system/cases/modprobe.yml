# Nothing may be loaded into the machine's kernel, so a script and a plain /proc/modules stand in for it.
- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        mkdir /run/proc; mount --rbind /proc /run/proc
        mkdir /run/listed; ln -s /run/proc/* /run/listed; rm -f /run/listed/modules; touch /run/listed/modules
        mount --make-rprivate /proc; mount --bind /run/listed /proc
        kernel=/lib/modules/$(uname -r); mkdir -p $kernel; echo kernel/net/inbuilt.ko >$kernel/modules.builtin
    - copy:
        dest: /usr/sbin/modprobe
        mode: "0755"
        content: |
          #!/bin/sh
          for word; do case $word in -*) options="$options$word" ;; *=*) ;; *) name=$word ;; esac; done
          case $name$options in
            missing*) echo "modprobe: FATAL: Module $name not found" >&2; exit 1 ;;
            *-n*|barred*) ;;
            *-r*) sed -i "/^$name /d" /run/listed/modules ;;
            *) echo "$name 1 0 - Live" >>/proc/modules ;;
          esac
    - include_tasks: thrice.yml
      vars:
        module: community.general.modprobe
        keep: []
        look: cat /proc/modules /etc/modules-load.d/kept.conf /etc/modprobe.d/kept.conf
        steps:
          - {name: passing}
          - {name: passing, state: absent}
          - {name: inbuilt}
          - {name: kept, params: a=1, persistent: present}
          - {name: kept, params: a=2, persistent: present}
          - {name: missing}
          - {name: barred}
          - {name: barred, persistent: present}
