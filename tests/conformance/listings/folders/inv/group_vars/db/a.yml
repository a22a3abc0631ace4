file: a
level: db
