- hosts: all
  gather_facts: false
  environment: {MEETING: "{{ out }}"}
  ignore_errors: true
  tasks:
    # Each waits for the other.
    - {gather_facts: {gather_timeout: 60}, vars: {ansible_facts_modules: [left, right]}}
    - {gather_facts: {parallel: true, gather_timeout: 1}, vars: {ansible_facts_modules: [stuck]}, register: late}
    - {gather_facts: {parallel: false}, vars: {ansible_facts_modules: [broken, left]}, register: broken}
    - {gather_facts: , vars: {ansible_network_os: vyos}}
    - {gather_facts: , vars: {ansible_network_os: toaster}, register: unknown}
    - copy:
        dest: "{{ out }}/result.json"
        content: >-
          {{ [ansible_facts.left, ansible_facts.right, ansible_facts.net_model, 'os_family' in ansible_facts,
              late.failed_modules.stuck.msg, broken.failed_modules | list, broken.failed_modules.broken.msg, unknown is failed,
              lookup('config', 'CONNECTION_FACTS_MODULES').vyos] | to_json }}
