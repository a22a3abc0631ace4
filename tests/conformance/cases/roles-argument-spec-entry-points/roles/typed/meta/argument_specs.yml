argument_specs:
  other:
    options:
      settings:
        type: dict
        required: true
        options:
          mode: {choices: [fast, slow]}
          ports: {type: list, elements: int}
