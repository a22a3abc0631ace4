- name: Check before cordoning
  ansible.builtin.import_tasks: check.yml

- name: Empty the node
  block:
    # Every host finishes a task before the next begins, so no pod moves to a node of the same batch.
    - name: Cordon
      refit.k8s.cordon:
        purpose: "{{ drain_purpose }}"
      register: drain_cordon

    - name: Drain
      refit.k8s.drain:
        timeout: "{{ drain_timeout }}"
        force: "{{ drain_force }}"
        delete_emptydir_data: "{{ drain_delete_emptydir_data }}"
        bypass_budgets: "{{ drain_bypass_budgets }}"
        relaxed_budgets: "{{ drain_relaxed_budgets }}"
        pod_selector: "{{ drain_pod_selector or omit }}"
        grace_period: "{{ drain_grace_period }}"
        skip_wait_after: "{{ drain_skip_wait_after }}"
  rescue:
    # A node that an earlier run cordoned for maintenance stays cordoned.
    - name: Uncordon after the failed drain
      refit.k8s.uncordon:
        purpose: "{{ drain_purpose }}"
      when: drain_cordon is changed or drain_purpose == 'upgrade'

    - name: Stop after the failed drain
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg | default('The drain of another node failed.') }}"
