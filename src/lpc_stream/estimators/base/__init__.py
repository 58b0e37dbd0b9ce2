"""The base classes of the estimators, with the methods that several share."""
