shared_default: 2
