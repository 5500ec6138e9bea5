"""Bands, modes and true losses for one variable."""
