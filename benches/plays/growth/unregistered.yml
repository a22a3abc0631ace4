# Lines of 77 bytes, which no task reads.
- hosts: all
  gather_facts: false
  tasks:
    - command: >-
        seq -f 'Dec 31 06:00:00 node kubelet[123] I1231 some ordinary log line number %06.0f'
        {{ lines }}
