"""Step 3: margins become a winner, a ranking or probabilities."""
