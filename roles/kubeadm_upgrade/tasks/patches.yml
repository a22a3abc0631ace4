- name: Copy the kubeadm patches
  become: true
  ansible.builtin.copy:
    src: "{{ kubeadm_patches_src | realpath }}/"
    dest: "{{ kubeadm_patches_dir }}/"
    mode: "0600"
  when: kubeadm_patches_src | length > 0
