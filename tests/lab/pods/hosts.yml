all:
  vars:
    ansible_connection: kubernetes.core.kubectl
    ansible_kubectl_namespace: boxes
    ansible_kubectl_container: plain
    admin: "{{ lookup('file', lookup('env', 'KUBECONFIG')) | from_yaml }}"
  children:
    up:
      hosts:
        box:
        sealed:
          ansible_connection: kubectl
          ansible_kubectl_pod: box
          ansible_kubectl_container: sealed
        by_dict:
          ansible_host: box
          ansible_kubectl_kubeconfig: "{{ admin }}"
          ansible_kubectl_context: "{{ admin['current-context'] }}"
        by_token:
          ansible_host: box
          ansible_kubectl_token: "{{ lookup('env', 'VISITOR') }}"
        by_server:
          ansible_host: box
          ansible_kubectl_local_env_vars: { KUBECONFIG: /dev/null }
          ansible_kubectl_server: "{{ admin.clusters[0].cluster.server }}"
          ansible_kubectl_validate_certs: false
          ansible_kubectl_api_key: "{{ lookup('env', 'VISITOR') }}"
    down:
      hosts:
        absent:
        # The kubeconfig's own login would be let in.
        outsider:
          ansible_host: box
          ansible_kubectl_namespace: default
          ansible_kubectl_token: "{{ lookup('env', 'VISITOR') }}"
