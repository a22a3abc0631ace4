# Runs each of `steps` in check mode and then twice, and notes the keys in `keep`, and what `look` prints.
- action: "{{ module }}"
  args: "{{ item.0 }}"
  loop: "{{ steps | product(passes | default(['check', 'first', 'second'])) }}"
  check_mode: "{{ item.1 == 'check' }}"
  register: runs
  ignore_errors: true
- shell: "{{ look | default('true') }}"
  register: seen
- set_fact:
    results: >-
      {{ results | default([])
      + runs.results | map('dict2items') | map('selectattr', 'key', 'in', ['item', 'changed', 'failed', 'skipped'] + keep)
      | map('items2dict') | list + [seen.stdout_lines] }}
- copy:
    dest: "{{ out }}/results.json"
    content: "[\n{{ results | map('to_json', sort_keys=true) | join(separator) }}\n]\n"
  vars: {separator: ",\n"}
