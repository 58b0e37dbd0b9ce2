"""Progressive validation, its scores and its plots."""
