own: first
