"""The data sets, real and synthetic."""
