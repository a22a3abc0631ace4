depth: leaf
below: leaf
