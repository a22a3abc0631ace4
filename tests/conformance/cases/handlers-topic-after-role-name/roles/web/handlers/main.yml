- copy: {dest: "{{ out }}/web", content: ran}
  listen: restart
