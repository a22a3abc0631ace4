- hosts: all
  gather_facts: false
  vars:
    samples:
      - [utf-16, "é😀"]
      - [utf-16-le, "é😀"]
      - [UTF_16_BE, "é😀"]
      - [utf-8-sig, "é"]
      - [latin-1, "é\x80"]
      - [windows-1252, "é€"]
      - [iso-8859-15, "é€"]
      - [koi8-r, "Привет"]
      - [gbk, "中文"]
      # These encodings lack the character, so nothing is written.
      - [iso-8859-1, "€"]
      - [ascii, "é"]
      - [cp1251, "é"]
  tasks:
    - template: {src: name.j2, dest: "{{ out }}/{{ item.0 }}", output_encoding: "{{ item.0 }}"}
      loop: "{{ samples }}"
      register: written
      ignore_errors: true
    - replace: {path: "{{ out }}/{{ item.0 }}", encoding: "{{ item.0 }}", regexp: "{{ item.1 }}", replace: "{{ item.2 }}"}
      loop:
        - [utf-16, é, ü]
        - [windows-1252, €, œ]
        - [koi8-r, Привет, Пока]
      register: replaced
      ignore_errors: true
    - find: {paths: "{{ out }}", patterns: "gbk,latin-1", contains: .*中文, encoding: gbk}
      register: found
    - copy:
        dest: "{{ out }}/results.json"
        content: "{{ [(written.results + replaced.results) | map(attribute='failed'), found.files | map(attribute='path') | map('basename')] | to_json }}"
