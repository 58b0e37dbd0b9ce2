"""Reading frames, arrays and lists of dicts, and answering in the same kind of container."""
