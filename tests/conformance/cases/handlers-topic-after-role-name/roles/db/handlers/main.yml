- copy: {dest: "{{ out }}/db", content: ran}
  listen: restart
