- hosts: cp1
  gather_facts: false
  vars:
    part: "{{ plan.parts.cp1 }}"
    socket: /run/containerd/containerd.sock
  tasks:
    - refit.k8s.restore_plan: &plan
        control_planes: [cp1]
        chosen: [cp1]
        backup: b
        dir: backups
      register: plan

    - refit.k8s.restore_prepare: &prepare
        part: "{{ part }}"
        dir: backups
        socket: "{{ socket }}"
        etcd_tool: /usr/bin/etcdutl

    - when: "'rival' in steps"
      block:
        - refit.k8s.restore_plan: *plan
          register: rival
        - refit.k8s.restore_prepare:
            <<: *prepare
            part: "{{ rival.parts.cp1 }}"

    - refit.k8s.restore_step:
        step: "{{ item }}"
        part: "{{ part }}"
        socket: "{{ socket }}"
      loop: "{{ steps.split(',') | reject('eq', 'rival') | list }}"

    - debug:
        msg: "{{ plan.backup }} replaces what goes to {{ plan.aside.cp1 }}"
