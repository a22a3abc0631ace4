port: vars of sibling
