# Renews the certificates that end within renew_within_days, one control plane at a time, and restarts
# what uses them. If some have expired, it first brings those hosts back, with or without an API.
# After any interruption, the same command does what is left. See docs/upkeep.md.
#
#   refit run renew_certificates -i INVENTORY
- name: Rescue what has expired, and plan the renewal
  hosts: kube_control_plane:kube_node
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  tasks:
    - name: Rescue the hosts whose certificates have expired
      ansible.builtin.import_role:
        name: certificate_rescue

    - name: Reach the cluster
      ansible.builtin.import_role:
        name: kubernetes_cluster

    - name: Find what is due
      ansible.builtin.import_role:
        name: certificate_renewal
        tasks_from: review
      when: inventory_hostname in kubernetes_cluster.selected

    - name: Plan the renewal
      ansible.builtin.import_role:
        name: maintenance_plan
      vars:
        maintenance_purpose: renew_certificates
        maintenance_title: Renew the certificates that end within {{ renew_within_days }} days
        maintenance_work: "{{ certificate_review.work }}"
        maintenance_drains: "{{ certificate_review.restarts_kubelet }}"

- name: Renew the certificates
  hosts: "{{ hostvars.localhost.maintenance_order | default('!all', true) }}"
  serial: "{{ hostvars.localhost.maintenance_batch_sizes | default(1, true) }}"
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  roles:
    - role: maintenance_turn
      vars:
        maintenance_purpose: renew_certificates
        maintenance_role: certificate_renewal
        # A kubelet's restart makes its pods unready for a moment. That of a static pod does not.
        maintenance_drains: "{{ certificate_review.restarts_kubelet }}"
