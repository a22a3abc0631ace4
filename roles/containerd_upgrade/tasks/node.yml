- name: Replace containerd
  block:
    - name: Install and start containerd {{ containerd_version }}
      become: true
      refit.k8s.containerd_switch: &switch
        version: "{{ containerd_version }}"
        source: "{{ containerd_source }}"
        discard: "{{ containerd_discard }}"
        socket: "{{ cri_socket | default(omit) }}"
        timeout: "{{ containerd_timeout }}"

    # A new containerd may make the static pods anew, which the Node does not show at once.
    - name: Wait for the control plane to settle
      refit.k8s.control_plane_wait:
        timeout: "{{ node_ready_timeout }}"
        steady: "{{ control_plane_settle }}"
      when: "'kube_control_plane' in group_names"

    - name: Give up the way back
      become: true
      refit.k8s.containerd_switch:
        <<: *switch
        state: finished
  rescue:
    - name: Take containerd back
      become: true
      refit.k8s.containerd_switch:
        <<: *switch
        state: previous
      register: containerd_previous

    - name: Wait for the node
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: settle

    - name: Give the node back
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: return

    - name: Stop, with the node back in service
      ansible.builtin.fail:
        msg: >-
          {{ 'The node was taken back to containerd ' ~ containerd_previous.version ~ ': ' if containerd_previous.version else '' -}}
          {{ ansible_failed_result.msg | default('containerd failed on another node.') }}
