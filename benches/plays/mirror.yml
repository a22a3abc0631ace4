- hosts: localhost
  gather_facts: false
  tasks:
    - refit.k8s.image_push:
        images:
          - source: "{{ source }}"
            destinations: ["{{ destination }}"]
        access:
          insecure: "{{ [source, destination] | map('split', '/') | map('first') }}"
