# There is no health gate, since the expired certificates are why the cluster is unhealthy. So nothing
# here stops etcd, or an API server that can do without: both read their certificates anew by themselves.
- name: Take the Lease, if the API answers
  ansible.builtin.import_role:
    name: kubernetes_cluster
  when: certificate_rescue.api_answers

- name: Choose the hosts
  ansible.builtin.set_fact:
    certificate_rescued: >-
      {{ certificate_rescue.hosts | select('in', kubernetes_cluster.selected | default(ansible_play_hosts)) | list }}

- name: Show the plan
  refit.k8s.propose:
    title: Rescue the hosts whose certificates have expired
    steps: "{{ certificate_rescued | map('extract', certificate_rescue.steps) | list }}"
    details:
      Then: >-
        Once the cluster is healthy, etcd and the API servers restart one at a time,
        and whatever else ends within {{ renew_within_days }} days is renewed.
  when: certificate_rescued | length > 0
  run_once: true

- name: End with the plan
  ansible.builtin.meta: end_host
  when: ansible_check_mode and certificate_rescued | length > 0

- name: Renew over SSH alone
  ansible.builtin.import_tasks: renew.yml
  when: inventory_hostname in certificate_rescued

- name: Wait for the API, and take the Lease
  ansible.builtin.import_role:
    name: kubernetes_cluster

- name: Bring the controllers and the workloads back
  ansible.builtin.import_tasks: revive.yml
  when: inventory_hostname in certificate_rescued
