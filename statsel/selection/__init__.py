"""Candidates, the criteria that score them, and the loop that selects."""
