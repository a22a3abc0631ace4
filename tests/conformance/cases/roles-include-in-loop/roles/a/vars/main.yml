from_a: seen
