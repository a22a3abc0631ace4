origin: from-file
