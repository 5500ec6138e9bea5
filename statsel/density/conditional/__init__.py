"""Conditional and transition densities."""
