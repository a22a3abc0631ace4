file: dotted
