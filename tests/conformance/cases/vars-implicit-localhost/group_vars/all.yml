from_all: 1
