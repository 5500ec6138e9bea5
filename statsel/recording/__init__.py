"""How a variable was recorded: its rounding, heaps, copies, point masses and bounds."""
