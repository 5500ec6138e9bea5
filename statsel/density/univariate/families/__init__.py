"""The families of estimators of one variable."""
