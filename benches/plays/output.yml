# A gigabyte in lines of 100 bytes, while there is a secret to look for.
- hosts: all
  gather_facts: false
  vars:
    registry_password: 0-not-in-the-output
    line: "{{ ('2026-01-01T00:00:00Z INFO pulled layer 7 of 12 for kube-apiserver; ' * 2)[:99] }}"
  tasks:
    - shell: "yes '{{ line }}' | head -c 1000000000"
      register: printed
    - assert: {that: printed.output_truncated, quiet: true}
