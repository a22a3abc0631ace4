colour: two
