all:
  hosts:
    - a
