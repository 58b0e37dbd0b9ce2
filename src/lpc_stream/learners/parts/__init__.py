"""The parts of a margin that all pairs share: trees, and a Gaussian for each label."""
