"""Learning and predicting many rows in one call."""
