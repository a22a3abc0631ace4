- hosts: all
  gather_facts: false
  tasks:
    - block:
        - block:
            - name: inner failure
              command: /bin/false
              when: inventory_hostname != 'h3'
            - shell: echo "inner-rest" >> {{ out }}/{{ inventory_hostname }}.log
          rescue:
            - shell: echo "rescue {{ ansible_failed_task.name }} {{ ansible_failed_result.rc }}" >> {{ out }}/{{ inventory_hostname }}.log
            - name: rescue fails
              fail: {msg: again}
              when: inventory_hostname == 'h1'
          always:
            - shell: echo "inner-always" >> {{ out }}/{{ inventory_hostname }}.log
        - shell: echo "outer-rest" >> {{ out }}/{{ inventory_hostname }}.log
      rescue:
        - shell: echo "outer-rescue {{ ansible_failed_task.name }} {{ ansible_failed_result.msg }}" >> {{ out }}/{{ inventory_hostname }}.log
      always:
        - fail:
          when: inventory_hostname == 'h2'
        - shell: echo "outer-always" >> {{ out }}/{{ inventory_hostname }}.log
    - shell: echo "after {{ ansible_play_hosts | join(',') }}" >> {{ out }}/{{ inventory_hostname }}.log
