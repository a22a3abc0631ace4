options: {default: 1}
