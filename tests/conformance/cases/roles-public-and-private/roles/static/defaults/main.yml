imported: 1
