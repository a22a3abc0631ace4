preflight_rules: []
preflight_waive: []
preflight_report: ""
preflight_advisory: "{{ ansible_check_mode }}"
