- name: Write the configuration and the hand edits as files
  refit.k8s.reconfigure_export:
    dest: "{{ reconfigure_export_dir }}"
    hosts: "{{ kubernetes_cluster.selected }}"
    patches: "{{ kubeadm_patches_dir or omit }}"
  when: reconfigure_export_dir | length > 0
  run_once: true

- name: Change nothing after an export
  ansible.builtin.meta: end_play
  when: reconfigure_export_dir | length > 0

- name: Name the hosts for the plays that end the rollout
  ansible.builtin.set_fact:
    reconfigure_hosts: "{{ ansible_play_hosts }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true

- name: Ask whether an interrupted run's change has failed
  ansible.builtin.import_tasks: survey.yml

- name: Plan and rehearse the change
  ansible.builtin.include_tasks: plan.yml
  when: not reconfigure_survey.has_failed
