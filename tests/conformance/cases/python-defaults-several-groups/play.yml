- hosts: all
  gather_facts: false
  module_defaults:
    group/acme.tools.wide: {region: north, zone: a}
    group/acme.tools.narrow: {zone: b}
  tasks:
    - acme.tools.where:
      register: both
    - acme.tools.where:
      module_defaults:
        acme.tools.where: {region: own}
      register: own
    - package: {name: anything, use: acme.tools.where}
      register: behind
    - copy:
        dest: "{{ out }}/result.json"
        content: "{{ [both.place, own.place, behind.place] | to_json }}"
