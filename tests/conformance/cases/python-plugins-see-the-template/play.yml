- hosts: h1
  gather_facts: false
  vars:
    day: 2020-02-28
    braces: !unsafe "{{ 6 * 7 }}"
    nested: "{{ 'number' | seen }}"
  tasks:
    - template: {src: report.j2, dest: "{{ out }}/report", mode: "0644"}
      loop: [one]
