extension: yml
shadowed: true
