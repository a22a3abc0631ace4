- debug: {msg: "greeted {{ account_name }}, who has {{ account_shell }}"}
  changed_when: true
  notify: Reload the accounts
