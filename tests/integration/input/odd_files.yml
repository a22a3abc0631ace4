# Paths are relative, so that a dash comes first.
- copy: {content: "one\n", dest: "{{ odd }}", mode: "0640", validate: "grep -q one %s"}
- lineinfile: {path: "{{ odd }}", line: two, backup: true}
- replace: {path: "{{ odd }}", regexp: one, replace: first, unsafe_writes: true}
- file: {path: "{{ odd }}", state: touch, modification_time: "202001020304.05"}
- file: {path: "{{ odd }}.folder", state: directory}
- file: {src: "{{ odd }}", dest: "{{ odd }}.link", state: link}
- copy: {src: "{{ odd }}.link", dest: "{{ odd }}.folder/{{ odd }}", remote_src: true}
- fetch: {src: "{{ odd }}", dest: "{{ odd }}.fetched", flat: true}
- template: {src: "{{ odd }}.fetched", dest: "{{ odd }}.rendered"}
- assemble: {src: "{{ odd }}.folder", dest: "{{ odd }}.assembled"}
- wait_for: {path: "{{ odd }}.rendered", search_regex: first, timeout: 5}
- {stat: {path: "{{ odd }}.link", follow: true}, register: linked}
- {slurp: {src: "{{ odd }}.assembled"}, register: slurped}
- {find: {paths: ["{{ odd }}.folder"]}, register: found}
- {tempfile: {path: "{{ odd }}.folder", prefix: "{{ odd }}"}, register: temporary}
- assert:
    that:
      - linked.stat.mode == '0640' and linked.stat.size == 10
      - (slurped.content | b64decode).split() == ['first', 'two']
      - found.files | map(attribute='path') | map('basename') == [odd]
      - (temporary.path | basename).startswith(odd)

- command: {argv: [printf, "%s", "{{ odd }}"], chdir: "{{ odd }}.folder"}
  register: argument
- shell: printf %s {{ odd | quote }} "$ODD"
  environment: {ODD: "{{ odd }}"}
  register: quoted
- copy: {content: "#!/bin/sh\nprintf %s \"$1\"\n", dest: "{{ odd }}.sh"}
- script: {cmd: "{{ (odd + '.sh') | quote }} {{ odd | quote }}"}
  register: scripted
- assert:
    that: [argument.stdout == odd, quoted.stdout == odd + odd, scripted.stdout == odd]

- command:
    argv: [tar, --no-unquote, -cf, "./{{ odd }}.tar", --, "{{ odd }}", names.yml]
- file: {path: "{{ odd }}.untarred", state: directory}
- unarchive: {src: "{{ odd }}.tar", dest: "{{ odd }}.untarred", remote_src: true, mode: "0600", list_files: true}
  register: untarred
- {stat: {path: "{{ odd }}.untarred/{{ odd }}"}, register: member}
- assert:
    that: ["untarred.files == [odd, 'names.yml']", member.stat.mode == '0600']

- when: odd.startswith('-')
  block:
    - command: python3 -m zipfile -c both.zip ./{{ odd }} names.yml
    - file: {path: "{{ odd }}.unzipped", state: directory}
    - unarchive: {src: both.zip, dest: "{{ odd }}.unzipped", include: ["{{ odd }}"]}
    - {find: {paths: ["{{ odd }}.unzipped"]}, register: unzipped}
    - assert: {that: "unzipped.files | map(attribute='path') | map('basename') == [odd]"}

- shell: |
    git init -q origin{{ number }} && cd origin{{ number }} && touch file && git add file &&
    git -c user.name=a -c user.email=a@example.org commit -qm first
- git: {repo: "{{ playbook_dir }}/origin{{ number }}", dest: "{{ odd }}.git", key_file: "{{ odd }}"}
- wait_for: {path: "{{ odd }}.git/file", timeout: 5}

- file: {path: "{{ odd }}.folder", state: absent}
- {stat: {path: "{{ odd }}.folder"}, register: removed}
- assert: {that: not removed.stat.exists}
