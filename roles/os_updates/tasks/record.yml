- name: Ask whether the system wants a reboot
  become: true
  refit.k8s.reboot_required:
    manager: "{{ patch_package_manager }}"
    lock_timeout: "{{ patch_lock_timeout }}"
  register: os_reboot

- name: Record on the Node that it is patched
  refit.k8s.patch_record:
    reboot_required: "{{ os_reboot.reboot_required }}"
