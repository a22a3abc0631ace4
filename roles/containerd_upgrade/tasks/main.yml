- name: Fetch containerd {{ containerd_version }}, and have it judge the configuration
  become: true
  refit.k8s.containerd_prepare:
    version: "{{ containerd_version }}"
    source: "{{ containerd_source }}"
    discard: "{{ containerd_discard }}"
    socket: "{{ cri_socket | default(omit) }}"
    rehearse: "{{ upgrade_rehearsal | default(omit) }}"
  register: containerd_prepared
  when: inventory_hostname in kubernetes_cluster.selected

- name: Plan the upgrade
  ansible.builtin.import_role:
    name: maintenance_plan
  vars:
    maintenance_purpose: upgrade_runtime
    maintenance_title: Upgrade containerd to {{ containerd_version }}
    maintenance_work: "{{ containerd_prepared.work }}"
    maintenance_details:
      Stays in force: |-
        {% for kept, hosts in kubernetes_cluster.selected | select('in', ansible_play_hosts) | map('extract', hostvars)
           | selectattr('containerd_prepared.kept') | groupby('containerd_prepared.kept') %}
        {{ hosts | map(attribute='inventory_hostname') | join(', ') }}: {{ kept }}
        {% endfor %}
