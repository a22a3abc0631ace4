hidden: 1
