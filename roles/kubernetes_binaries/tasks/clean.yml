- name: Remove the downloaded binaries
  become: true
  ansible.builtin.file:
    # Only the folder that the modules make, whatever kubernetes_cache_dir is set to.
    path: "{{ kubernetes_cache_dir }}/downloads"
    state: absent
