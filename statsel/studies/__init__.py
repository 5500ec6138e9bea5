"""Simulation studies on known densities."""
