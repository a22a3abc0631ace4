split: two
