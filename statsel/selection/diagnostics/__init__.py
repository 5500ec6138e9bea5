"""How far a selection can be trusted."""
