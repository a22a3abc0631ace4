# Takes a kubeadm cluster to kubernetes_version, through every minor version on the way. After any
# interruption, the same command does what is left. See docs/upgrading.md.
#
#   refit run upgrade_cluster -i INVENTORY -e kubernetes_version=1.34.3
- name: Plan, check and prepare
  ansible.builtin.import_playbook: stages/prepare.yml

- name: Upgrade, one hop at a time
  ansible.builtin.import_playbook: stages/hop.yml
  repeat_while: hostvars.localhost.upgrade_hops_left | default(0) | int > 0

- name: Confirm and tidy up
  ansible.builtin.import_playbook: stages/finish.yml
