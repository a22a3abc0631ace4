- name: reload
  shell: echo "reload {{ unit }} {{ port }} {{ role_name }}" >> {{ out }}/{{ inventory_hostname }}.log
