names:
  - -dr
  - it's "$(touch ran)" `touch ran`; $no_such_variable
  - "two\ntouch ran\n#"
  - a\nb * [é] %s
