"""Choosing a layout and a learner from a stream's first examples."""
