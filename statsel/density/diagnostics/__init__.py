"""How far a selection, and its curve, can be trusted."""
