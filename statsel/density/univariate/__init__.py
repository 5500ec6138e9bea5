"""The density of one variable."""
