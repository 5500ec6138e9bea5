"""Robust means."""
