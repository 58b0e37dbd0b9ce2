"""What the linear learners share: weights for each pair or label, and second-order steps."""
