- name: Have the system's updates {{ os_updates_state }}
  become: true
  refit.k8s.os_updates:
    state: "{{ os_updates_state }}"
    manager: "{{ patch_package_manager }}"
    runtime: "{{ patch_runtime }}"
    exclude: "{{ patch_exclude }}"
    lock_timeout: "{{ patch_lock_timeout }}"
  register: os_updates
