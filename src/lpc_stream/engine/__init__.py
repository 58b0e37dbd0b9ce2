"""Feeding examples to a model: safely, and in one way for every task and learner."""
