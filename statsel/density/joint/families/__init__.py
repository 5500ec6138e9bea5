"""The families of joint estimators."""
