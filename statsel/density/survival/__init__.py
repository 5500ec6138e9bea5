"""Censored times."""
