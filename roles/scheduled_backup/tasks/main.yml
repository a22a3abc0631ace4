- name: Back up the control planes
  become: true
  run_once: true
  block:
    - name: Reach the control planes, and take the Lease
      refit.k8s.backup_connect:
        control_planes: "{{ groups.kube_control_plane | default([]) }}"
        chosen: "{{ ansible_play_hosts_all }}"
        kubeconfig: "{{ kubernetes_kubeconfig }}"
        dir: "{{ backup_dir }}"
        password: "{{ backup_password }}"
        ignore: "{{ health_ignore }}"
        unmanaged: "{{ unmanaged_nodes }}"
        api_timeout: "{{ backup_api_timeout }}"

    - name: Plan the backup
      refit.k8s.backup_plan:
        prove: "{{ backup_prove }}"
        fresh_hours: "{{ backup_fresh_hours }}"
        keep_on_nodes: "{{ backup_keep_on_nodes }}"
        keep_on_jump_host: "{{ backup_keep_on_jump_host }}"
      register: backup_plan

    - name: Show the plan
      refit.k8s.propose:
        title: Back up the cluster
        steps: "{{ backup_plan.steps }}"
        details: "{{ backup_plan.details }}"

    # Before the backup too, or a full disk would stay full.
    - name: Make room
      ansible.builtin.import_tasks: tidy.yml
      when: not ansible_check_mode

    - name: Take a backup
      when: backup_plan.due and not ansible_check_mode
      block:
        - name: Copy etcd and the control planes' files
          refit.k8s.backup_draft:

        - name: Prove the jump host's copy
          refit.k8s.backup_prove:
            dir: "{{ rehearsal_dir }}"
            socket: "{{ cri_socket }}"
            timeout: "{{ rehearsal_timeout }}"
          when: backup_prove | bool

        - name: Give the backup its name
          refit.k8s.backup_publish:
          register: scheduled_backup

        - name: Remove what it supersedes
          ansible.builtin.import_tasks: tidy.yml

    - name: Give the Lease back, and fail unless the backup is sound
      refit.k8s.backup_finish:
