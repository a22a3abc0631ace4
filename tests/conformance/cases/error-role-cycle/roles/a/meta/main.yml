dependencies: [b]
