"""The density of several variables."""
