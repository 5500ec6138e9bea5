"""A sample reduced to sums in cells, which is all that families and criteria see of it."""
