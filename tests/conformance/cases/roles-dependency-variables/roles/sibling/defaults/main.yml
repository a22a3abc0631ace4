of_sibling: sibling
