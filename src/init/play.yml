# The play of `refit init --from HOST`, which adds `hosts`.
name: Read the inventory from the cluster
gather_facts: false
tasks:
  - name: Read the Nodes and kubeadm's configuration
    ansible.builtin.command:
      argv: "{{ init_kubectl + item.split() }}"
    vars:
      init_kubectl:
        - /bin/sh
        - -c
        # sudo's PATH often lacks the folders where binaries are put by hand.
        - PATH=$PATH:/usr/local/sbin:/usr/local/bin:/opt/bin; exec kubectl "$@"
        - kubectl
        - --kubeconfig={{ kubernetes_kubeconfig | default('/etc/kubernetes/admin.conf') }}
        - --request-timeout=30s
        - --output=json
    loop:
      - get nodes
      - get configmap/kubeadm-config --namespace=kube-system --ignore-not-found
    become: true
    register: init_read
    changed_when: false

  - name: Work out the inventory
    vars:
      init_stored: "{{ (init_read.results[1].stdout or '{}') | from_json }}"
      init_configuration: "{{ init_stored.data.ClusterConfiguration | default('{}') | from_yaml }}"
    ansible.builtin.set_fact:
      init_repository: "{{ init_configuration.imageRepository | default('') }}"
      init_hosts: |
        # The Nodes of the cluster of {{ inventory_hostname }}, by their internal addresses.
        {% for group, wanted in [('kube_control_plane', true), ('kube_node', false)] %}
        {{ group }}:
          hosts:
        {% for node in (init_read.results[0].stdout | from_json)['items'] %}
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
