"""What each column is, from counts that the kernels keep: text, ids, a clock or a quantity."""
