"""The families of joint densities."""
