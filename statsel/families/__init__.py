"""Collections of candidate density estimators."""
