{broken
