own: 2
