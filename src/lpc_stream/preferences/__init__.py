"""Step 1: a target becomes preferences between labels."""
