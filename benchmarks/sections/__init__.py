"""The measurements behind each table."""
