# The play of `refit init --from HOST`, which adds `hosts` and `init_folder`.
name: Read the inventory from the cluster
gather_facts: false
tasks:
  - name: List the nodes
    ansible.builtin.command:
      argv:
        - kubectl
        - --kubeconfig={{ kubernetes_kubeconfig | default('/etc/kubernetes/admin.conf') }}
        - --request-timeout=30s
        - get
        - nodes
        - --output=json
    become: true
    register: init_nodes
    changed_when: false

  - name: Note how the login was made
    ansible.builtin.set_fact:
      init_login:
        ansible_user: "{{ ansible_user | default(omit, true) }}"

  - name: Write the inventory
    ansible.builtin.copy:
      dest: "{{ init_folder }}/{{ item.name }}"
      content: "{{ item.content }}"
      mode: "0644"
    delegate_to: localhost
    connection: local
    become: false
    loop_control:
      label: "{{ item.name }}"
    loop:
      - name: connection.yml
        content: |
          # Logins go through the system's ssh, so ~/.ssh/config applies. The account needs sudo.
          {% if init_login.ansible_user is defined %}
          ansible_user: {{ init_login.ansible_user | to_json }}
          {% endif %}
      - name: hosts.yml
        content: |
          # The Nodes of the cluster of {{ inventory_hostname }}, by their internal addresses.
          {% for group, wanted in [('kube_control_plane', true), ('kube_node', false)] %}
          {{ group }}:
            hosts:
          {% for node in (init_nodes.stdout | from_json)['items'] %}
          {% set labels = node.metadata.labels | default({}) %}
          {% set address = node.status.addresses | default([]) | selectattr('type', '==', 'InternalIP') | map(attribute='address') | list %}
          {% if ('node-role.kubernetes.io/control-plane' in labels or 'node-role.kubernetes.io/master' in labels) == wanted %}
              {{ node.metadata.name | to_json }}:
          {% if address %}
                ansible_host: {{ address[0] | to_json }}
          {% endif %}
          {% endif %}
          {% endfor %}
          {% endfor %}
