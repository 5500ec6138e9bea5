"""Mean estimators and their radii, as functions of arrays."""
