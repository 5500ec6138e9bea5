"""A sample reduced to sums per cell, which add across chunks, and what was found in it."""
