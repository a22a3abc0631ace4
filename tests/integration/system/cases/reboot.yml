# For a lab node, which can really reboot. Ansible's answer was recorded on one that was given Python.
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - shell: cat /proc/sys/kernel/random/boot_id >/root/boots
    - include_tasks: thrice.yml
      vars:
        module: reboot
        keep: [rebooted]
        look: sort -u /root/boots | wc -l
        steps:
          - {test_command: "sh -c 'cat /proc/sys/kernel/random/boot_id >>/root/boots'"}
