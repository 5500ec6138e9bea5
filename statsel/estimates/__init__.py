"""Fitted distributions as plain arrays."""
