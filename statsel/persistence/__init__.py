"""Saved results: the container, the schema of format 2, and the reader of format 1."""
