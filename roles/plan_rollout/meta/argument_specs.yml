argument_specs:
  main:
    short_description: Read Plans, reach the cluster, and show what each has left to do
    options:
      plan_files:
        type: list
        required: true
        description: Files or folders on the jump host with the Plans and their Secrets.
  next:
    short_description: Take up the next Plan, and name what would stop it
