- hosts: cp1
  gather_facts: false
  vars:
    days: 30
  tasks:
    - refit.k8s.certificate_review:
        within_days: "{{ days }}"
        signers: [cp1]
      register: review
    - debug:
        msg: "work: [{{ review.work }}]"
    - refit.k8s.certificate_rescue:
        state: begun
    - shell: "{{ meanwhile | default('true') }}"
    - refit.k8s.certificate_renew:
        within_days: "{{ days }}"
        signers: [cp1]
    - refit.k8s.kubelet_certificate:
        within_days: "{{ days }}"
        signers: [cp1]
