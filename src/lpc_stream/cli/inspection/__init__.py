"""What `inspect` shows: the facts, and their page."""
