- hosts: up
  tasks:
    - copy: { dest: "/dev/shm/{{ inventory_hostname }}.txt", content: hello }
    - shell: echo $NAME $(cat /dev/shm/{{ inventory_hostname }}.txt)
      register: seen
      failed_when: seen.stdout != ansible_kubectl_container ~ ' hello'

- hosts: localhost
  gather_facts: false
  tasks:
    - command: ps -ww -C kubectl -o args=
      register: lines
    - assert:
        that:
          - "'--user=refit-connection' in lines.stdout"
          - lookup('env', 'VISITOR') not in lines.stdout
    - name: Restart the container
      shell: >-
        kubectl -n boxes exec box -c plain -- kill 1;
        kubectl -n boxes wait pod/box --for 'jsonpath={.status.containerStatuses[0].restartCount}=1'

- hosts: box
  gather_facts: false
  tasks:
    - wait_for_connection: { timeout: 60 }
    - meta: reset_connection
    - command: test -e /dev/shm/box.txt

- hosts: down
  gather_facts: false
  tasks:
    - ping:
