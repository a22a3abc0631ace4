level: child
