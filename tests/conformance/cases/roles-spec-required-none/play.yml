- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - validate_argument_spec:
        argument_spec: {size: {type: "{{ item }}", required: true}}
        provided_arguments: {size: null}
      loop: [str, raw, list, json, bytes, bits]
      register: typed
    - validate_argument_spec:
        argument_spec: {disk: {type: dict, options: {part: {type: dict, options: {size: {required: true}}}}}}
        provided_arguments: {disk: {part: {}}}
      register: nested
    - copy:
        dest: "{{ out }}/result.json"
        content: "{{ [typed.results | map(attribute='failed') | list, nested.argument_errors] | to_json }}"
