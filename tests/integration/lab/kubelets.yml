# The kubelets' part of a rehearsal alone.
- hosts: kube_control_plane:kube_node
  gather_facts: false
  become: true
  roles: [kubernetes_cluster, upgrade_plan]
  tasks:
    - refit.k8s.rehearse_kubelet:
        source: "{{ source | default({}) }}"
        patches: "{{ patches | default(omit) }}"
      register: trial

    - ansible.builtin.debug:
        msg: "trials among the workers: {{ groups.kube_node | map('extract', hostvars, 'trial') | selectattr('tried', 'defined') | list | length }}"
      run_once: true

    - refit.k8s.rehearsal_report:
        version: "{{ upgrade_plan.target }}"
      run_once: true
