argument_specs:
  main:
    short_description: For a rescue section; keep diagnostics in the run folder, then fail again with the cause
    options:
      collect_diagnostics:
        type: bool
        description: Keep journals, static pod logs, events, pending pods and budgets.
