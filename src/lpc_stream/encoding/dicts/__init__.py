"""Reading one dict in a kernel."""
