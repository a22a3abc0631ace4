- name: Prove that the binaries can be had
  ansible.builtin.import_tasks: prove.yml
