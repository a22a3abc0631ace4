# One hop of upgrade_cluster, which repeats this file. It cannot be run by itself.

# The plays take their hosts from the plan, which leaves out the nodes that are done. An empty list
# would mean every host, hence the `or '!all'`. Keep this file beside upgrade_cluster.yml, so that
# both see the same group_vars.
- name: Begin the hop
  hosts: "{{ upgrade_plan.first_host }}"
  <<: &settings
    gather_facts: false
    become: true
    any_errors_fatal: true
    strategy: linear
    timeout: 0
    vars:
      kubernetes_hop: "{{ upgrade_plan.hop.version }}"
  tasks:
    - name: Begin the next hop
      refit.k8s.record:
        event: hop_started

    - name: Back up the control planes
      ansible.builtin.include_role:
        name: control_plane_backup
      when: upgrade_plan.hop.control_planes | length > 0

    - name: Run the hook before the hop
      ansible.builtin.include_role:
        name: upgrade_hook
      vars:
        hook: before_hop
      when: upgrade_plan.hop.due.before_hop

# Hand edits are found by comparing a node's files with what its installed kubeadm would write. Ask
# that now: the first control plane's upgrade may store kubeadm-config in a form that it cannot read.
- name: Note what each control plane's kubeadm writes
  hosts: "{{ upgrade_plan.hop.control_planes or '!all' }}"
  <<: *settings
  tasks:
    - name: Ask the installed kubeadm
      ansible.builtin.import_role:
        name: kubeadm_upgrade
        tasks_from: note
      when: inventory_hostname != upgrade_plan.hop.control_planes[0]

- name: Upgrade the control planes
  hosts: "{{ upgrade_plan.hop.control_planes or '!all' }}"
  serial: 1
  <<: *settings
  roles:
    - upgrade_node

- name: Between the control planes and the workers
  hosts: "{{ upgrade_plan.first_host }}"
  <<: *settings
  tasks:
    - name: Run the hook after the control plane
      ansible.builtin.include_role:
        name: upgrade_hook
      vars:
        hook: after_control_plane
      when: upgrade_plan.hop.due.after_control_plane

    - name: Pass the gate after the control planes
      refit.k8s.gate:
        name: after_control_plane
      when: "'after_control_plane' in upgrade_plan.hop.gates"
      # A gate's command runs on the jump host, as the user.
      vars: &as_the_user
        ansible_become: false

- name: Upgrade the worker before the gate
  hosts: "{{ upgrade_plan.hop.before_gate or '!all' }}"
  # One batch, which the board shows as a turn.
  serial: 100%
  <<: *settings
  roles:
    - upgrade_node

# In a play of its own, so that --window and --deadline are looked at again after the wait.
- name: Between the first worker and the others
  hosts: "{{ upgrade_plan.first_host if 'after_first_worker' in upgrade_plan.hop.gates else '!all' }}"
  <<: *settings
  tasks:
    - name: Pass the gate after the first worker
      refit.k8s.gate:
        name: after_first_worker
      vars: *as_the_user

- name: Upgrade the workers
  hosts: "{{ upgrade_plan.hop.other_workers or '!all' }}"
  serial: "{{ upgrade_plan.hop.other_batch_sizes }}"
  <<: *settings
  roles:
    - upgrade_node

- name: End the hop
  hosts: "{{ upgrade_plan.first_host }}"
  <<: *settings
  tasks:
    - name: Run the hook after the hop
      ansible.builtin.include_role:
        name: upgrade_hook
      vars:
        hook: after_hop
      when: upgrade_plan.hop.due.after_hop
