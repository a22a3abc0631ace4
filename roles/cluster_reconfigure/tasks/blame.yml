# A kubelet's setting may harm only new pods. That shows once the next node's drain sends it some.
- name: Ask which nodes have the change
  ansible.builtin.import_tasks: survey.yml

- name: Judge the change by the cluster's health
  block:
    - name: Require a healthy cluster
      ansible.builtin.import_role:
        name: cluster_health
      when: reconfigure_survey.hosts | length > 0
  rescue:
    - name: Note that the change has failed
      refit.k8s.reconfigure_blame:
        hosts: "{{ reconfigure_survey.hosts + hostvars.localhost.maintenance_order }}"
        failure: "{{ ansible_failed_result.msg | default('The cluster is not healthy.') }}"
      run_once: true

    - name: Change no further node
      ansible.builtin.meta: end_play

# Such as a drain that a budget blocks. The same command goes on once that is dealt with.
- name: Stop, since the change is not to blame
  ansible.builtin.fail:
    msg: "{{ ansible_failed_result.msg | default('Another node failed.') }}"
