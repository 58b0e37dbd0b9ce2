"""Strings as categories, and as weighted terms of text."""
