dependencies: [sibling, middle]
