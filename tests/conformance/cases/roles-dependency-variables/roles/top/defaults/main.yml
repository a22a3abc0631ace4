of_top: top
depth: top
