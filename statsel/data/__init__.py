"""Frames, formulas and files, turned into a sample."""
