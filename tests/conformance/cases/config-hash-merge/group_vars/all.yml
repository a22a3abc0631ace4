options: {group: 1}
