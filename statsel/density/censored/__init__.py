"""Right-censored times."""
