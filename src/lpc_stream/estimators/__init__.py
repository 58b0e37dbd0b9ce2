"""River estimators that wire the three steps together."""
