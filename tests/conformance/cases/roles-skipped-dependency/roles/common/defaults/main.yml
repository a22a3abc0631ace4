from_common: inherited
