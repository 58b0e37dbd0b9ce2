import itertools
import pickle

import choix
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from benchmarks.data import raw, streams
from lpc_stream import PairwiseLabelRanker, PlackettLuceRanker, TopK, learners
from lpc_stream.compiled.tables import JOINT_LABELS
from tests.support import needs_data, snapshot, train

# One process takes them all, so that their kernels are compiled once.
pytestmark = pytest.mark.xdist_group("ratings")
both = pytest.mark.parametrize("ranker", [PairwiseLabelRanker, PlackettLuceRanker])
DRIFTS = np.array([0, 0.0005, 0.002, 0.008])


def trained(ranker, duels, **arguments):
    model = ranker(ties="draw", **arguments)
    model.learn_many([{}] * len(duels), list(itertools.starmap(raw.as_ranking, duels)))
    return model


def naive_step(mean, covariance, a, b, score):
    """Gives the chance that it predicted."""
    direction = covariance[a] - covariance[b]
    variance = direction[a] - direction[b]
    factor = (1 + np.pi * variance / 8) ** -0.5
    chance = expit(factor * (mean[a] - mean[b]))
    information = factor * chance * (1 - chance)
    mean += (
        direction * (score - chance) / (1 + max(information, abs(score - chance) / 8) * variance)
    )
    covariance -= np.outer(direction, direction) * information / (1 + information * variance)
    return chance


def naive_ratings(duels, labels):
    mean, covariance, losses = np.zeros(labels), np.eye(labels), np.array([0.0, 3, 3, 3])
    scouts = [(np.zeros(labels), np.eye(labels)) for _ in DRIFTS]
    for a, b, score in duels:
        covariance[[a, b], [a, b]] += np.average(DRIFTS, weights=np.exp(losses.min() - losses))
        for at, (own_mean, own) in enumerate(scouts):
            own[[a, b], [a, b]] += DRIFTS[at]
            chance = naive_step(own_mean, own, a, b, score)
            own *= np.eye(labels)
            losses[at] -= score * np.log(chance) + (1 - score) * np.log(1 - chance)
        naive_step(mean, covariance, a, b, score)
    centring = np.eye(labels) - 1 / labels
    return centring @ mean, np.sqrt(np.diag(centring @ covariance @ centring))


RESULTS = st.tuples(st.permutations(range(5)), st.sampled_from([0, 0.5, 1]))


@both
@settings(max_examples=25)
@given(st.lists(RESULTS, max_size=40))
def test_the_leaderboard_is_that_of_a_plain_kalman_filter(ranker, results):
    duels = [(0, 1, 1), (2, 3, 1), (4, 0, 1), *((a, b, score) for (a, b, *_), score in results)]
    board, (means, deviations) = trained(ranker, duels).leaderboard(), naive_ratings(duels, 5)
    assert [row["rating"] for row in board] == pytest.approx(sorted(means)[::-1], abs=1e-9)
    for row in board:
        label = row["label"]
        assert row["high"] - row["rating"] == pytest.approx(1.959964 * deviations[label])
        assert row["rating"] - row["low"] == pytest.approx(1.959964 * deviations[label])
        assert row["comparisons"] == sum(label in duel[:2] for duel in duels)


@pytest.mark.parametrize("size", [2, 5])
def test_intervals_cover_the_true_ratings_of_duels_and_of_races(size):
    hits = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        truth = random.normal(size=12)
        fields = [random.permutation(12)[:size] for _ in range(300)]
        ys = [own[np.argsort(-truth[own] - random.gumbel(size=size))].tolist() for own in fields]
        (model := PairwiseLabelRanker()).learn_many([{}] * 300, ys)
        truth -= truth.mean()
        hits += [row["low"] < truth[row["label"]] < row["high"] for row in model.leaderboard()]
    assert 0.93 < np.mean(hits) < (0.98 if size == 2 else 0.99)


@both
def test_little_evidence_gives_modest_probabilities(ranker):
    assert 0.55 < trained(ranker, [("a", "b", 1)]).preferences_one({})["a", "b"] < 0.8
    flips = (streams.simulated_duels(np.zeros(6), 100, seed) for seed in range(10))
    assert not any(trained(ranker, duels).partial_order_one({}, 0.9) for duels in flips)


@both
def test_one_ranking_is_given_back_and_a_draw_is_even(ranker):
    model = train(ranker(), [{}], [list("dbeacgf")])
    assert model.predict_one({}) == [row["label"] for row in model.leaderboard()] == list("dbeacgf")
    even = trained(ranker, [("a", "b", 0.5)] * 50).preferences_one({})
    assert even["a", "b"] == pytest.approx(0.5, abs=0.02)


def test_a_cycle_is_learned_though_the_ratings_are_even():
    cycle = [("rock", "scissors"), ("scissors", "paper"), ("paper", "rock")]
    model = trained(PairwiseLabelRanker, [(*pair, 1) for pair in cycle] * 60)
    assert all(model.preferences_one({})[pair] > 0.95 for pair in cycle)
    assert all(row["low"] < 0 < row["high"] for row in model.leaderboard())


@both
def test_ratings_follow_the_features_even_for_pairs_that_never_met(ranker):
    random, model = np.random.default_rng(0), ranker()
    skills = {"code": {"a": 2, "hub": 0, "b": -2}, "chat": {"a": -2, "hub": 0, "b": 2}}
    for n in range(600):
        kind, player = ["code", "chat"][n % 2], "ab"[n // 2 % 2]
        won = random.random() < expit(skills[kind][player])
        model.learn_one({"kind": kind}, [player, "hub"][:: 1 if won else -1])
    for kind, order in ("code", ["a", "hub", "b"]), ("chat", ["b", "hub", "a"]):
        assert [row["label"] for row in model.leaderboard({"kind": kind})] == order
        assert model.preferences_one({"kind": kind})[order[0], order[2]] > 0.9
    assert max(abs(row["rating"]) for row in model.leaderboard()) < 0.4


def test_ratings_follow_skills_that_move():
    before, after = (streams.simulated_duels(np.linspace(-s, s, 6), 3000, 0) for s in (2, -2))
    board = trained(PairwiseLabelRanker, before + after[:1000]).leaderboard()
    assert [board[0]["label"], board[-1]["label"]] == [0, 5]


def test_thousands_of_players_cost_no_memory_for_their_pairs():
    truth = np.random.default_rng(0).normal(size=1500)
    duels = streams.simulated_duels(truth, 15_000, 0)
    model = trained(PairwiseLabelRanker, duels[:14_000])
    assert model.chosen_learner == learners.AROW("tied")
    stored = pickle.dumps(model)
    assert len(stored) < 500 * 1500 + 8 * JOINT_LABELS**2
    board = model.leaderboard()
    assert np.mean([row["low"] < truth[row["label"]] < row["high"] for row in board]) > 0.9
    assert len(set(model.next_pair())) == 2
    ys = list(itertools.starmap(raw.as_ranking, duels))
    one = train(PairwiseLabelRanker(ties="draw"), [{}] * len(ys), ys)
    (resumed := pickle.loads(stored)).learn_many([{}] * 1000, ys[14_000:])
    assert snapshot(one) == snapshot(resumed)


def test_many_labels_that_all_meet_keep_their_pairs():
    model = train(PairwiseLabelRanker(), [{}] * 150, [TopK([n]) for n in range(150)])
    assert model.chosen_learner == learners.AdditiveLogistic()


@both
def test_the_next_pair_is_an_open_question_near_the_top(ranker):
    model = ranker()
    assert (model.next_pair(), model.leaderboard()) == (None, [])
    settled = streams.simulated_duels(np.array([0, -0.2, -3, -3.2]), 2000, 0)
    model = trained(ranker, [*settled, ("new", 2, 1)])
    assert "new" in model.next_pair()
    assert set(model.next_pair(among=iter([0, 1, 2, 3, "unknown"]))) == {0, 1}
    assert model.next_pair(among=[0]) is None


def test_retired_and_merged_labels_leave_the_others_as_they_were():
    model = trained(PairwiseLabelRanker, streams.simulated_duels(np.arange(5.0), 500, 0))
    before = model.preferences_one({}, among=[1, 3, 4])
    model.retire(0)
    assert model.preferences_one({}, among=[1, 3, 4]) == before
    counts = {row["label"]: row["comparisons"] for row in model.leaderboard()}
    model.merge(4, into=1)
    assert [(row["label"], row["comparisons"]) for row in model.leaderboard()] == [
        (1, counts[1] + counts[4]),
        (3, counts[3]),
        (2, counts[2]),
    ]


@both
def test_the_quick_way_to_a_duel_gives_the_same_bits(ranker):
    model = trained(ranker, streams.simulated_duels(np.arange(5.0), 300, 0))
    for pair in itertools.permutations(range(5), 2):
        slowly = model.preferences_one({}, among=iter(pair))
        assert list(model.preferences_one({}, among=pair).items()) == list(slowly.items())
    assert model.preferences_one({}, among=[1, 1]) == model.preferences_one({}, [1, 9]) == {}


def test_bad_questions_are_named():
    with pytest.raises(ValueError, match="confidence is 95"):
        PairwiseLabelRanker().leaderboard(confidence=95)
    with pytest.raises(ValueError, match="it was given a learner"):
        PairwiseLabelRanker(learners.Perceptron()).leaderboard()


@needs_data
def test_ratings_of_language_models_agree_with_a_batch_fit():
    duels = raw.duels("llmfao")
    board = trained(PairwiseLabelRanker, duels).leaderboard()
    places, wins = {row["label"]: at for at, row in enumerate(board)}, np.zeros((59, 59))
    for a, b, score in duels:
        wins[places[a], places[b]] += score
        wins[places[b], places[a]] += 1 - score
    for row, rating in zip(board, choix.ilsr_pairwise_dense(wins), strict=True):
        assert row["low"] < rating < row["high"]
