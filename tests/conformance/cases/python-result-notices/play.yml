- hosts: all
  gather_facts: false
  tasks:
    - {chatty: , register: single}
    - {chatty: {word: "{{ item }}"}, loop: [hello], register: looped}
    - {ping: {data: "{{ missing }}"}, register: broken, ignore_errors: true}
    - copy:
        dest: "{{ out }}/notices"
        content: |
          {{ single.deprecations | selectattr('msg', 'eq', 'old habit') | map(attribute='version') | join }}
          {{ single.warnings | select('search', 'junk after the JSON data: afterthought') | length }}
          {{ looped.results[0].invocation.module_args | dictsort | flatten | join(' ') }}
          {{ broken.msg is match('Task failed: ') }}
