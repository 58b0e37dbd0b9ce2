"""An arena's leaderboard, from votes on pairs that the model chooses. The voters are simulated."""

import math
import random

from lpc_stream import PairwiseLabelRanker

SKILLS = {"atlas": 1.5, "birch": 0.9, "comet": 0.4, "delta": -0.3, "ember": -1.0, "fjord": -1.5}
draw = random.Random(0)


def vote(a, b):
    """The winner comes first, and a set is a tie."""
    if draw.random() < 0.1:
        return [{a, b}]
    return [a, b] if draw.random() < 1 / (1 + math.exp(SKILLS[b] - SKILLS[a])) else [b, a]


arena = PairwiseLabelRanker(ties="draw")
# A label joins with its first vote.
for name in list(SKILLS)[1:]:
    arena.learn_one({}, vote("atlas", name))
for _ in range(600):
    arena.learn_one({}, vote(*arena.next_pair()))

for row in arena.leaderboard():
    print("{label}  {rating:+.2f}  ({low:+.2f} to {high:+.2f})  {comparisons} votes".format(**row))
print(f"atlas beats delta with probability {arena.preferences_one({})['atlas', 'delta']:.2f}")
