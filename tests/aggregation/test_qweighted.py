import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import naive
from tests.support.fixed_margins import hold, rank_others, tournaments

tie_rich = tournaments(st.sampled_from([-2.0, -1.0, 0.0, 1.0, 2.0]))
any_tournament = tie_rich | tournaments(st.floats(-30, 30))


@settings(max_examples=400)
@given(any_tournament, st.booleans(), st.booleans())
def test_ranking_equals_full_voting(margins, weighted, asks_all):
    tournament, _ = hold(margins, len(margins), weighted=weighted, asks_all=asks_all)
    assert tournament.ranking.tolist() == naive.ranking(margins, weighted)


@given(any_tournament, st.booleans())
def test_a_longer_ranking_carries_on_and_asks_no_pair_twice(margins, weighted):
    _, for_winner = hold(margins, 1, weighted=weighted)
    _, for_three = hold(margins, 3, weighted=weighted)
    assert for_three[: len(for_winner)] == for_winner
    assert len(set(map(frozenset, for_three))) == len(for_three)


@given(any_tournament, st.data())
def test_only_seated_labels_play(margins, data):
    candidates = sorted(data.draw(st.sets(st.integers(0, len(margins) - 1), min_size=1)))
    tournament, asked = hold(margins, len(candidates), candidates)
    expected = naive.ranking(margins[np.ix_(candidates, candidates)], weighted=False)
    assert tournament.ranking[: len(candidates)].tolist() == [
        candidates[place] for place in expected
    ]
    assert {label for pair in asked for label in pair} <= set(candidates)


@settings(max_examples=300)
@given(any_tournament, st.data())
def test_tags_above_the_neutral_label_and_the_top_few_equal_full_voting(margins, data):
    expected, tags = naive.ranking(margins, weighted=False), len(margins) - 1
    assert rank_others(margins, tags, True) == expected[: expected.index(0)]
    top = data.draw(st.integers(0, tags))
    assert rank_others(margins, top, False) == [tag for tag in expected if tag][:top]


def test_a_cycle_goes_to_the_first_label():
    cycle = np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    assert hold(cycle, 3)[0].ranking.tolist() == [0, 1, 2]


def test_a_clear_winner_costs_under_two_games_a_label():
    strengths = np.random.default_rng(0).normal(size=200)
    margins = np.subtract.outer(strengths, strengths)
    assert len(hold(margins, 1)[1]) < 400
    assert len(hold(margins, 1, asks_all=True)[1]) == 200 * 199 // 2
