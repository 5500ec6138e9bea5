"""A format-neutral document and its rendering. No statistics."""
