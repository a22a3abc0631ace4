opts: {a: 9}
