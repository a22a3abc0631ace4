- name: Change the node, or take it back
  block:
    - name: Take the node's turn
      ansible.builtin.import_role:
        name: maintenance_turn
      vars:
        maintenance_purpose: reconfigure_cluster
        maintenance_role: cluster_reconfigure
        maintenance_tasks: apply
        maintenance_drains: "{{ maintenance_lack_drains }}"

    - name: Note that the node works
      refit.k8s.reconfigure_confirm:
  rescue:
    - name: Take the node back, if it was being changed
      refit.k8s.reconfigure_take_back:
        failure: "{{ ansible_failed_result.msg | default('Another node failed.') }}"
        batch: "{{ ansible_play_batch }}"
        kubeconfig: "{{ reconfigure_kubeconfig }}"
        timeout: "{{ reconfigure_timeout }}"
      register: reconfigure_way_back

    - name: Stop, unless the nodes before this one are to blame
      ansible.builtin.import_tasks: blame.yml
      when: ansible_play_batch | map('extract', hostvars, 'reconfigure_way_back') | select('defined') | selectattr('taken_back') | list == []

    - name: Change no further node
      ansible.builtin.meta: end_play
