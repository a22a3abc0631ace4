colour: one
