import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from lpc_stream.aggregation.base_rates import BaseRates
from lpc_stream.aggregation.reranker import Reranker
from lpc_stream.aggregation.tag_selection import TagBoard
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.row import Named
from lpc_stream.preferences.pairs import PreferencePairs
from tests.support import call


def _see(rates, board, preferences, reranker, labels, listed):
    board.shortlist.choose(board.logits, labels, listed)
    rates.correct(board.shortlist, board.logits, labels)
    for tag in range(labels):
        if preferences.relevance[tag] > 0:
            reranker.count(tag)
    rates.learn(board, preferences.relevance, reranker.counts, labels, 1.0)


@given(st.integers(4, 30), st.integers(0, 2**32))
def test_each_groups_offsets_take_newton_steps(labels, seed):
    random, rates = np.random.default_rng(seed), BaseRates().resize(Shape(labels, 0, 0))
    board, preferences = TagBoard(labels, Named()), PreferencePairs(labels + 16)
    offsets, curvatures, sums = np.zeros((24, 3)), np.zeros((24, 3)), np.zeros((24, 2))
    reranker = Reranker().resize(Shape(labels, 0, 0))
    counts, groups = np.zeros(labels), np.zeros(labels, int)

    def step(at, error, curvature):
        offsets[at] += np.clip(error / (1 + curvatures[at] + curvature), -0.25, 0.25)
        curvatures[at] = min(curvatures[at] + curvature, 30)

    for example in range(1, 41):
        board.logits[:labels] = logits = random.normal(-2, 1, size=labels)
        preferences.relevance[:labels] = truth = [-1, *random.choice([-1, 0, 0, 0, 1], labels - 1)]
        best = 1 + np.argsort(-logits[1:])[:3]
        kinds = np.isin(np.arange(labels), best) * (1 + (logits > -2.5))
        logits += offsets[groups, kinds]
        call(_see, rates, board, preferences, reranker, labels, 3)
        # The kernel's exponential is rough.
        np.testing.assert_allclose(board.logits[1:labels], logits[1:], atol=0.02)
        assert preferences.relevance[:labels].tolist() == truth
        for tag in [*best, *np.flatnonzero(kinds == 0)]:
            if truth[tag] >= 0:
                chance = special.expit(logits[tag])
                counts[tag], pull = (
                    counts[tag] + truth[tag],
                    [truth[tag] - chance, chance * (1 - chance)],
                )
                if kinds[tag]:
                    step((groups[tag], kinds[tag]), *pull)
                else:
                    sums[groups[tag]] += pull
        if example % 8 == 0:
            for group, pull in enumerate(sums):
                step((group, 0), *pull)
            sums[:], groups = 0, np.log2(np.maximum(counts, 1)).astype(int)
