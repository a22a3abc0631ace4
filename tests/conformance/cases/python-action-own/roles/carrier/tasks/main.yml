- carry: {dest: "{{ out }}/carried"}
  register: carried
- file: {path: "{{ out }}/carried", mode: "0644"}
  changed_when: false
- stat: {path: "{{ carried.folder }}"}
  register: folder
