port: default of middle
