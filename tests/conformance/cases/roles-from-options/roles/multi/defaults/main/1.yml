{d: main, split: one}
