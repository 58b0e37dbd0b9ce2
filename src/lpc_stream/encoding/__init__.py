"""From dicts, frames and arrays to numeric rows, and from labels to indices."""
