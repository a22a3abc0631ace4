value: b-default
