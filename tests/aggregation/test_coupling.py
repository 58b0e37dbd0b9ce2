import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from lpc_stream.aggregation.coupling import Coupling
from lpc_stream.aggregation.relation import Relation
from tests.support import call, naive
from tests.support.fixed_margins import ROW, FixedMargins, hold, tournaments

WU, HASTIE, SOFTMAX = range(3)


def _couple(coupling, relation, tournament, learner, row, way, match):
    relation.ask_all(tournament, learner, row)
    if way == SOFTMAX:
        coupling.softmax(tournament, learner, row)
    elif way == HASTIE:
        coupling.hastie(tournament, relation, learner.counts)
    else:
        coupling.wu(tournament, relation)
    if match:
        coupling.favour(tournament)


def probabilities(margins, way=WU, match=False):
    coupling, relation, size = Coupling(len(margins)), Relation(), len(margins)
    relation.reserve(size)
    learner = FixedMargins(margins=margins, counts=np.arange(size) + 1.0)
    call(_couple, coupling, relation, hold(margins, 1)[0], learner, ROW, way, match)
    return coupling.probabilities[:size]


@given(tournaments(st.floats(-5, 5)))
def test_hasties_coupling_meets_its_equations(margins):
    p, counts = probabilities(margins, HASTIE), np.arange(len(margins)) + 1
    gaps = special.expit(margins) - p[:, None] / np.add.outer(p, p)
    np.testing.assert_allclose((np.add.outer(counts, counts) * gaps).sum(axis=1), 0, atol=1e-6)


@pytest.mark.parametrize("way", [WU, HASTIE])
def test_a_confident_winner_does_not_stall_coupling(way):
    expected = np.log([0.999] + [0.001 / 25] * 25)
    assert probabilities(np.subtract.outer(expected, expected), way)[0] == pytest.approx(0.999)


@given(tournaments(st.floats(-25, 25)))
def test_coupling_solves_the_linear_system(margins):
    expected = naive.wu(special.expit(margins))
    np.testing.assert_allclose(probabilities(margins), expected, atol=1e-8)


def test_coupling_converges_with_many_labels():
    random = np.random.default_rng(0)
    strengths, noise = 3 * random.normal(size=300), random.normal(size=(300, 300))
    margins = np.subtract.outer(strengths, strengths) + 2 * (noise - noise.T)
    np.testing.assert_allclose(probabilities(margins), naive.wu(special.expit(margins)), atol=1e-8)


@given(st.lists(st.floats(-6, 6), min_size=1, max_size=20), st.sampled_from([WU, HASTIE, SOFTMAX]))
def test_consistent_pairs_give_back_their_probabilities(logits, way):
    found = probabilities(np.subtract.outer(logits, logits), way)
    np.testing.assert_allclose(found, special.softmax(logits), atol=1e-9)


@given(
    tournaments(st.sampled_from([-np.inf, -1e300, 0.0, 1e300, np.inf, np.nan])),
    st.sampled_from([WU, HASTIE]),
)
def test_certain_and_contradictory_pairs_stay_finite(margins, way):
    found = probabilities(margins, way, match=True)
    assert (found > 0).all()
    assert found.sum() == pytest.approx(1, abs=1e-12)


@given(tournaments(st.sampled_from([-8.0, -0.1, 0.0, 0.1, 8.0]), most=7))
def test_the_winner_is_made_most_probable_by_the_least_change(margins):
    winner = naive.ranking(margins, weighted=False)[0]
    coupled, matched = probabilities(margins), probabilities(margins, match=True)
    assert (np.delete(matched, winner) < matched[winner]).all()
    nearest = optimize.minimize(
        lambda p: ((p - coupled) ** 2).sum(),
        np.full(len(margins), 1 / len(margins)),
        constraints=[
            {"type": "eq", "fun": lambda p: p.sum() - 1},
            {"type": "ineq", "fun": lambda p: p[winner] - p},
        ],
        tol=1e-14,
    )
    np.testing.assert_allclose(matched, nearest.x, atol=1e-6)
