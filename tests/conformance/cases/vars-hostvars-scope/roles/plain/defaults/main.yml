from_role: 1
