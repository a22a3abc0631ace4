place: vars
