loaded: true
