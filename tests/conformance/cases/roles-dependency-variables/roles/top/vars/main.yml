given: vars of top
