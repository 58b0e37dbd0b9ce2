import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import linear_model

from lpc_stream import (
    Features,
    PairwiseClassifier,
    PairwiseMultiLabelClassifier,
    learners,
    load,
    save,
)
from lpc_stream.cli.main import main
from lpc_stream.compiled.jit import entry_point
from lpc_stream.compiled.tables import Shape
from lpc_stream.learners.blend.state import PairBlended
from lpc_stream.learners.neighbours import Neighbours
from tests.support import (
    DIAGONAL,
    FOREST,
    accuracy,
    checkerboard,
    snapshot,
    table,
    tag_sets,
    texts,
    train,
)
from tests.support.memory import peak_bytes

pytestmark = pytest.mark.xdist_group("trees")


def _learn_trust(state, winner, loser, weight):
    state.learn_stacking(winner, loser, weight)
    state.inflate_variances()


@given(st.integers(0, 2**32))
def test_trust_follows_a_kalman_filter_on_the_log_loss(seed):
    random = np.random.default_rng(seed)
    state = learners.Blend([DIAGONAL, FOREST])._new_state().resize(Shape(3, 1, 0))
    learn = entry_point(_learn_trust, PairBlended, int, int, float)
    alpha, covariance = np.array([1.2, 0.9, 0.3]), 0.05 * np.eye(3)
    deltas, variances = np.zeros((3, 3)), np.full((3, 3), 0.02)
    for _ in range(30):
        (winner, loser), weight = random.permutation(3)[:2].tolist(), random.choice([0.5, 1, 3])
        state.member_scores[:3] = random.normal(0.5, 1.5, 3)
        said, pair = state.member_scores[:3].astype(float), winner + loser - 1
        learn(state, winner, loser, float(weight))
        if (logit := (alpha + deltas[pair]) @ said) < 6:
            doubt, shared, own = 1 / (1 + np.exp(logit)), covariance @ said, variances[pair] * said
            curvature = weight * doubt * max(1 - doubt, 0.25)
            damping = 1 + curvature * (shared + own) @ said
            alpha += shared * weight * doubt / damping
            deltas[pair] += own * weight * doubt / damping
            covariance -= np.outer(shared, shared) * curvature / damping
            variances[pair] -= own**2 * curvature / damping
        np.fill_diagonal(covariance, np.minimum(covariance.diagonal() + 5e-6, 0.05))
    np.testing.assert_allclose((state.priors + state.shared_weights)[:3], alpha, atol=1e-4)
    np.testing.assert_allclose(state.pair_weights[:3, :3], deltas, atol=1e-4)


def kinds(model):
    return [type(member).__name__ for member in model.chosen_learner.members]


def test_it_chooses_its_members_for_the_stream():
    on_table, on_text = (train(PairwiseClassifier(learners.Blend()), *s()) for s in (table, texts))
    assert kinds(on_table) == ["AdditiveLogistic", "Forest", "Forest", "AROW", "AROW"]
    assert on_text.chosen_learner == learners.Blend([learners.AROW("tied")])
    on_prose = train(on_text.clone(), [{"note": "a few plain words"}], ["a"])
    assert on_prose.chosen_learner == on_text.chosen_learner
    xs, ys = table()
    tagger = train(PairwiseMultiLabelClassifier(learners.Blend()), xs, tag_sets(ys))
    assert kinds(tagger) == ["NeutralAROW", "Forest"]


def clumps(rows, features, seed=0):
    """Each of four labels has a dozen clumps, far apart."""
    random = np.random.default_rng(seed)
    own = random.integers(48, size=rows)
    return random.normal(size=(48, features))[own] + random.normal(size=(rows, features)), own % 4


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from([5, 130, 700]), st.sampled_from([3, 40, 1300]))
def test_neighbours_score_a_label_by_its_two_nearest_recent_rows(seed, features, rows):
    X, y = clumps(rows + 1, features, seed)
    # With ones, a first row could pass for a bag of words.
    X, y = np.where(X > 0, 2.0, -2.0), y[1:]
    model = PairwiseClassifier(learners.Blend([Neighbours()]), features=Features(scale=False))
    model.learn_many(X[1:], y)
    model.predict_one(X[0])
    folded = np.pad(X, [(0, 0), (1, 1023 - features)]).reshape(-1, 2, 512).sum(axis=1)
    folded[:, 0] += 1
    bits, signs = min(features + 1, 512), folded > 0
    inner = model._engine.model
    for label, found in zip(inner.labels.names, inner.state.member0.scores, strict=False):
        distances = np.minimum((signs[1:] != signs[0]).sum(axis=1), bits // 2)
        nearest = np.sort(distances[y == label][-256:])[:2]
        assert found == pytest.approx(-(24 * nearest[0] + 12 * nearest[-1]) / bits)


@pytest.mark.slow
def test_on_embeddings_it_asks_the_nearest_rows_and_its_choice_can_be_saved(tmp_path):
    X, y = clumps(500, 200)
    blend, default = PairwiseClassifier(learners.Blend()), PairwiseClassifier()
    own, linear = (np.mean(model.predict_learn_many(X, y) == y) for model in (blend, default))
    assert kinds(blend)[-1] == "Neighbours"
    assert own > linear + 0.03
    save(blend, tmp_path / "model")
    resumed = load(tmp_path / "model")
    for model in (blend, resumed):
        model.retire(2)
        model.learn_many(X[:50], y[:50])
    assert snapshot(resumed) == snapshot(blend)
    save(blend.chosen_learner, tmp_path / "learner")
    assert load(tmp_path / "learner") == blend.chosen_learner


def test_it_is_about_as_good_as_its_best_member():
    X = np.random.default_rng(0).normal(size=(2000, 20))
    for xs, ys in ((X, X.sum(axis=1) > 0), checkerboard(2000)):
        blend, *members = (
            np.mean(PairwiseClassifier(learner).predict_learn_many(xs, ys) == ys)
            for learner in (learners.Blend(), None, learners.Forest(), learners.AROW())
        )
        assert blend > max(members) - 0.02 > min(members) + 0.05


def test_it_recovers_when_the_labels_change_places():
    xs, ys = table(6000)
    ys = ys[:5000] + [(y + 1) % 5 for y in ys[5000:]]
    blend, steady = (
        np.mean((PairwiseClassifier(learner).predict_learn_many(xs, ys) == np.array(ys))[5200:])
        for learner in (learners.Blend(), learners.AROW())
    )
    assert blend > 0.85 > steady


def test_a_member_that_earns_nothing_rests():
    X, y = checkerboard(8000)
    model = PairwiseClassifier(learners.Blend([learners.Forest(), DIAGONAL]))
    model.learn_many(X, y)
    assert model._engine.model.state.member1.pair_counts[0] < 4000


def test_under_a_ceiling_it_sheds_members_and_goes_on(tmp_path):
    xs, ys = table(2500, labels=80, features=20)
    order = np.argsort(np.array(ys) + np.random.default_rng(0).uniform(0, 80, 2500))
    xs, ys = [xs[n] for n in order], [ys[n] for n in order]

    model, kinds = PairwiseClassifier(learners.Blend(), max_memory=2_000_000), set()

    def step(x, y):
        model.learn_one(x, y)
        kinds.add(model._engine.model.learner)

    with pytest.warns(UserWarning, match="max_memory"):
        train(model.clone(), xs, ys)
    with pytest.warns(UserWarning, match="max_memory"):
        assert peak_bytes(map(step, xs, ys)) < 2_000_000
    assert len(kinds) >= 3
    assert np.mean(model.predict_many(xs[-500:]) == ys[-500:]) > 0.9
    save(model, tmp_path / "model")
    assert snapshot(load(tmp_path / "model")) == snapshot(model)


@pytest.mark.slow
def test_any_compiled_learners_may_be_members():
    members = [learners.Perceptron(), learners.KernelPerceptron(budget=50)]
    xs, ys = table(600)
    model = PairwiseClassifier(learners.Blend(members))
    weaker = min(accuracy(PairwiseClassifier(each), xs[:400], ys[:400]) for each in members)
    assert accuracy(model, xs[:400], ys[:400]) > weaker
    resumed = pickle.loads(pickle.dumps(model))
    assert snapshot(train(resumed, xs[400:], ys[400:])) == snapshot(
        train(model, xs[400:], ys[400:])
    )


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([], "a list of learners"),
        (FOREST, "a list of learners"),
        ([linear_model.LogisticRegression()], "instances from lpc_stream.learners"),
        ([learners.Blend()], "other than Blend"),
        ([learners.AROW("auto")], "name its covariance"),
        ([FOREST] * 4 + [DIAGONAL], "at most 8"),
    ],
)
def test_impossible_members_are_refused(members, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        learners.Blend(members)


def test_debug_one_and_inspect_say_how_much_each_member_counts(tmp_path, capsys):
    X, y = checkerboard(900)
    data, path = tmp_path / "board.csv", str(tmp_path / "model")
    np.savetxt(data, np.column_stack([X, y]), "%g", ",", header="a,b,y", comments="")
    main(["learn", str(data), "--target", "y", "--learner", "blend", "--model", path])
    capsys.readouterr()
    main(["inspect", path, "--json"])
    (_, linear), (name, trees), *_ = json.loads(capsys.readouterr().out)["members"]
    assert trees > 0.5 > linear
    assert f"{trees:.0%} of the weight: {name}" in load(path).debug_one({"a": 1.5, "b": 1.5})
