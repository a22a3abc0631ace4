- hosts: all
  gather_facts: false
  serial: [1, "30%", "{{ last }}"]
  vars: {last: "45%"}
  tasks:
    - shell: echo "{{ ansible_play_batch | join(',') }} of {{ ansible_play_hosts | length }}" >> {{ out }}/all.log
      run_once: true
      notify: batch done
  handlers:
    - name: batch done
      shell: echo "handler" >> {{ out }}/{{ inventory_hostname }}.log
