"""The features that a model knows, and their slots."""
