{b: 2, nested: {x: 1}}
