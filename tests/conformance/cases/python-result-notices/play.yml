- hosts: all
  gather_facts: false
  tasks:
    - {chatty: , register: single}
    - {chatty: {word: "{{ item }}"}, loop: [hello], register: looped}
    - {ping: {data: "{{ missing }}"}, register: broken, ignore_errors: true}
    - {wary: , register: first}
    - {wary: , when: 1 | doubted == 1, register: again}
    - {debug: {msg: "{{ item | doubted }}"}, loop: [1, 2, 1], register: each}
    - {ping: , register: quiet}
    - copy:
        dest: "{{ out }}/notices"
        content: |
          {{ single.deprecations | selectattr('msg', 'eq', 'old habit') | map(attribute='version') | join }}
          {{ single.warnings | select('search', 'junk after the JSON data: afterthought') | length }}
          {{ looped.results[0].invocation.module_args | dictsort | flatten | join(' ') }}
          {{ broken.msg is match('Task failed: ') }}
          {{ first.warnings | join(', ') }}; {{ again.warnings | join(', ') }}
          {{ each.warnings | join(', ') }} {{ quiet.warnings is defined }}
