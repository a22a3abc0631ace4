- name: List the releases on offer
  become: true
  refit.k8s.binary_versions:
    minors: "{{ kubernetes_minors }}"
    source: "{{ kubernetes_binary_source }}"
  register: kubernetes_offer

- name: Remember the releases on offer
  ansible.builtin.set_fact:
    kubernetes_versions_on_offer: "{{ kubernetes_offer.versions }}"
