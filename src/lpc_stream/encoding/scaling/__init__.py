"""Scaling rows by the statistics of the stream."""
