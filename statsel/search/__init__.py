"""The dyadic and interval recursions, over arrays of costs."""
