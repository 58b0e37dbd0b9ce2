"""Deciding what each column is."""
