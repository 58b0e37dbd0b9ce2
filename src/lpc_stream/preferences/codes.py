"""A target as a few integers, which is how kernels take it.

A class is its label's index alone. Any other target starts with one of these forms, and goes on
with labels: the one that it is not; the winner and the loser of each pair; or a ranking, best
first, in which ~label is tied with the label before it.
"""

NOT, PAIRS, RANKING, TOP_K = range(-1, -5, -1)
