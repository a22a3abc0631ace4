- name: Reload the accounts
  debug: {msg: reloaded}
