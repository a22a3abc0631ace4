# Runs system-upgrade-controller's Plans over SSH, one after another. After any interruption, the
# same command does what is left. See docs/plans.md.
#
#   refit plan apply FILE... -i INVENTORY
- name: Find what the Plans have left to do
  hosts: kube_control_plane:kube_node
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  roles:
    - plan_rollout

- name: Apply the Plans, one at a time
  ansible.builtin.import_playbook: stages/plan.yml
  repeat_while: hostvars.localhost.plans_left | default(0) | int > 0
