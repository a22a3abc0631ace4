watts: 40
