value: a-default
