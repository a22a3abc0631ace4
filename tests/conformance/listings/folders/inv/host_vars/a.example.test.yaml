source: inv
