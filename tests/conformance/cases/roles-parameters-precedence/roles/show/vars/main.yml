{a: role, b: role, c: role, d: role, e: role}
