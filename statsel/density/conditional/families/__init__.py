"""The families of conditional estimators."""
