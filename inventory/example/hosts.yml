# Copy this folder and edit it. The two group names are those that Kubespray uses.
#
#   refit inventory -i inventory/example --graph
#   refit run push_k8s_images -i inventory/example -e kubernetes_version=1.33.4 --check
kube_control_plane:
  hosts:
    # A host's name need not be its Node's name.
    cp1: { ansible_host: 192.0.2.11 }
    cp2: { ansible_host: 192.0.2.12 }
    cp3: { ansible_host: 192.0.2.13 }

kube_node:
  hosts:
    worker1: { ansible_host: 192.0.2.21 }
    worker2: { ansible_host: 192.0.2.22 }
