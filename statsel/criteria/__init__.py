"""Resampling schemes and penalties that score candidate estimates."""
