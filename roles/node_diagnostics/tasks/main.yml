- name: Keep journals, static pod logs, events, pending pods and budgets
  refit.k8s.diagnostics:
  when: collect_diagnostics | bool

- name: Stop
  ansible.builtin.fail:
    msg: "{{ ansible_failed_result.msg | default('Another node failed.') }}"
