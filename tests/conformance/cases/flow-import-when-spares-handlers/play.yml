- import_playbook: imported.yml
  when: done is not defined
