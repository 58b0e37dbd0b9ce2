"""Timing, scoring and writing tables."""
