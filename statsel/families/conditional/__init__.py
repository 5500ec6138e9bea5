"""The families of conditional densities."""
