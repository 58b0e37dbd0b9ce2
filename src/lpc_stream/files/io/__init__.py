"""From a path to numbered lines of text."""
