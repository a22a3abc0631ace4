- name: Note what is set for the host
  ansible.builtin.set_fact:
    join_wishes:
      node_name: "{{ join_node_name }}"
      address: "{{ join_address }}"
      cri_socket: "{{ cri_socket | default('') }}"
      like: "{{ join_like }}"
      replaces: "{{ join_replaces }}"

- name: Find and check the hosts that have yet to join
  refit.k8s.join_plan:
    hosts: "{{ dict(chosen | zip(chosen | map('extract', hostvars, 'join_wishes'))) }}"
    patches: "{{ join_patches_dir }}"
    max_parallel_workers: "{{ max_parallel_workers }}"
  vars:
    chosen: "{{ kubernetes_cluster.selected }}"
  register: join_plan
  run_once: true

# A half-joined node ails the cluster. A re-run therefore keeps the first run's health baseline.
- name: Check the cluster's health
  ansible.builtin.import_role:
    name: cluster_health
    tasks_from: baseline
  when: join_plan.hosts | length > 0 and not join_plan.resumed

- name: Bring the binaries and images
  when: join_plan.hosts | length > 0 and not join_plan.blocked
  vars:
    kubernetes_hops: ["{{ join_plan.version }}"]
  block:
    - name: Download kubeadm, kubelet and kubectl
      refit.k8s.binary_fetch:
        versions: "{{ kubernetes_hops }}"
        fit: exactly
        source: "{{ kubernetes_binary_source }}"
      when: inventory_hostname in join_plan.hosts

    - name: List the images
      ansible.builtin.include_role:
        name: kubernetes_image_list
      vars:
        kubernetes_control_host: "{{ kubernetes_cluster.control_host }}"
      when: prepull_images | default(true) | bool

    - name: Find the container runtime
      refit.k8s.runtime_info:
        socket: "{{ cri_socket | default('') }}"
      register: kubernetes_runtime
      when: inventory_hostname in join_plan.hosts

    - name: Pull the images
      ansible.builtin.include_role:
        name: kubernetes_image_prepull
      when: prepull_images | default(true) | bool and inventory_hostname in join_plan.hosts
  rescue:
    - name: Count the failure among the plan's blockers
      refit.k8s.note_blocker:
        message: "{{ ansible_failed_task.name }}: {{ ansible_failed_result.msg | default('It failed.') }}"
      when: ansible_check_mode and ansible_failed_result is defined

    - name: Stop
      refit.k8s.stop:
      when: not ansible_check_mode

- name: Show the plan
  refit.k8s.propose:
    title: Add nodes at {{ join_plan.version }}
    steps: "{{ join_plan.steps }}"
    details: "{{ join_plan.details }}"
  run_once: true

# A play's hosts are chosen before it has a host, so they are read from localhost's facts.
- name: Hand the order to the play that follows
  ansible.builtin.set_fact:
    join_order: "{{ [] if ansible_check_mode else join_plan.hosts }}"
    join_batch_sizes: "{{ join_plan.batch_sizes }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true
