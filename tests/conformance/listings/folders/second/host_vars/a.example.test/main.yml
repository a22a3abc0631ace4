source: second
