# Only playbooks that an older `refit init` wrote use this file.
- name: Begin the next hop
  refit.k8s.record:
    event: hop_started
  register: upgrade_hop_start

- name: Hand the hop to the plays that follow
  ansible.builtin.set_fact:
    upgrade_next_hop: "{{ upgrade_hop_start.hop }}"
    upgrade_hops_left: "{{ upgrade_hop_start.hops_left }}"
  delegate_to: localhost
  delegate_facts: true
