import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from lpc_stream.aggregation.orderings import (
    Kemeny,
    partial_order,
    rank_by_dag,
    rank_by_iterated_choice,
)
from lpc_stream.aggregation.relation import Relation
from lpc_stream.aggregation.voting import Voting
from tests.support import call, naive
from tests.support.fixed_margins import ROW, FixedMargins, hold, tournaments

margins_of = st.floats(-6, 6) | st.sampled_from([-1.0, 0.0, 1.0])


def _kemeny(kemeny, relation, tournament, learner, row):
    relation.ask_all(tournament, learner, row)
    kemeny.order(relation.losses, tournament.ranking)


def kemeny(margins):
    (tournament, _), relation = hold(margins, 0), Relation()
    relation.reserve(len(margins))
    call(_kemeny, Kemeny(), relation, tournament, FixedMargins(margins=margins), ROW)
    return tournament.ranking.tolist()


def cost(margins, order):
    return np.tril(special.expit(margins)[np.ix_(order, order)], -1).sum()


@given(tournaments(margins_of, most=6))
def test_kemeny_equals_brute_force(margins):
    least = min(cost(margins, order) for order in itertools.permutations(range(len(margins))))
    assert sorted(found := kemeny(margins)) == list(range(len(margins)))
    assert cost(margins, found) < least + 1e-8


def test_local_search_beats_the_vote_and_leaves_no_move_that_helps():
    noise = np.random.default_rng(0).normal(size=(20, 20))
    margins = noise - noise.T
    found = kemeny(margins)
    assert cost(margins, found) < cost(margins, naive.ranking(margins, weighted=True))
    for start, place in itertools.product(range(20), repeat=2):
        moved = list(found)
        moved.insert(place, moved.pop(start))
        assert cost(margins, moved) > cost(margins, found) - 1e-8


def _iterate(tournament, voting, learner, row):
    rank_by_iterated_choice(tournament, voting, learner, row, tournament.size)


@given(tournaments(margins_of), st.booleans())
def test_iterated_choice_votes_again_among_those_left(margins, weighted):
    tournament, _ = hold(margins, 0)
    call(_iterate, tournament, Voting(weighted=weighted), FixedMargins(margins=margins), ROW)
    left, expected = list(range(len(margins))), []
    while left:
        expected.append(left.pop(naive.ranking(margins[np.ix_(left, left)], weighted)[0]))
    assert tournament.ranking.tolist() == expected


def _dag(tournament, learner, row):
    rank_by_dag(tournament, learner, row, 1)


@given(tournaments(margins_of))
def test_the_dag_is_a_knock_out(margins):
    (tournament, _), holder = hold(margins, 0), 0
    call(_dag, tournament, FixedMargins(margins=margins), ROW)
    for challenger in range(1, len(margins)):
        holder = challenger if margins[holder, challenger] < 0 else holder
    assert (tournament.ranking[0], tournament.asked) == (holder, len(margins) - 1)


@given(tournaments(margins_of), st.floats(0.5, 1), st.floats(0.5, 1))
def test_a_partial_order_has_no_cycle_and_loses_pairs_as_confidence_rises(margins, one, other):
    bold, shy = (partial_order(special.expit(margins), q) for q in sorted([one, other]))
    assert not (bold & bold.T).any()
    assert ((bold @ bold) <= bold).all()
    assert (shy <= bold).all()


def test_a_partial_order_breaks_a_cycle_at_its_weakest_link():
    r = np.array([[0, 0.9, 0.3], [0.1, 0, 0.8], [0.7, 0.2, 0]])
    assert np.argwhere(partial_order(r, 0.5)).tolist() == [[0, 1], [0, 2], [1, 2]]
