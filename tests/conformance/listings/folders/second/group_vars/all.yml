level: second-all
