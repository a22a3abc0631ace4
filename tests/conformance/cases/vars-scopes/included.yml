{e: included, later: "{{ e }}-lazy"}
