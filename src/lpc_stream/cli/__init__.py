"""The `lpc-stream` command."""
