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
  rescue:
    - name: Take containerd back
      become: true
      refit.k8s.containerd_switch:
        <<: *switch
        state: previous
      register: containerd_previous

    - name: Give the node back
      ansible.builtin.import_role:
        name: node_maintenance
        tasks_from: return

    - name: Stop, with the node back in service
      ansible.builtin.fail:
        msg: >-
          {{ 'The node was taken back to containerd ' ~ containerd_previous.version ~ ': ' if containerd_previous.version else '' -}}
          {{ ansible_failed_result.msg | default('containerd failed on another node.') }}
