"""Density selection: the model, its results and their diagnostics."""
