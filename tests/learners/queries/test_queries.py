import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import ndcg_score

from lpc_stream import ObjectRanker, Preferences, TopK, export, load, metrics
from tests.support import DIAGONAL, snapshot
from tests.support.stored import FOLDER

pytestmark = pytest.mark.xdist_group("queries")


def graded(count, seed=0):
    """The best price is in the middle, and red helps."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        prices = random.uniform(0, 10, random.integers(1, 9))
        x = {
            n: {"price": p, "colour": str(random.choice(["red", "blue"]))}
            for n, p in enumerate(prices)
        }
        yield (
            x,
            {n: int(3 - abs(c["price"] - 5) / 2) + (c["colour"] == "red") for n, c in x.items()},
        )


def trained(queries, **arguments):
    model = ObjectRanker(**arguments)
    for x, y in queries:
        model.learn_one(x, y)
    return model


def naive_step(weights, precisions, X, grades, has_draws):
    """For categories, whose prior variance is 1."""
    scores, gaps = X @ weights, np.subtract.outer(grades, grades)
    discounts = 1 / np.log2(2 + (scores > scores[:, None]).sum(axis=1))
    stakes = np.sqrt(np.abs(np.subtract.outer(discounts, discounts)) + 0.005)
    stakes *= ((gaps != 0) | has_draws) & ~np.eye(len(X), dtype=bool)
    if not stakes.any():
        return
    stakes *= len(X) / stakes.sum()
    chances = expit(np.subtract.outer(scores, scores))
    gradient = (stakes * (0.5 + 0.5 * np.sign(gaps) - chances)).sum(axis=1) @ X
    curvatures, direction = stakes * chances * (1 - chances), gradient / (1 + precisions)
    along = (curvatures * np.subtract.outer(X @ direction, X @ direction) ** 2).sum() / 2
    weights += direction * (gradient @ direction) / (gradient @ direction + along + 1e-300)
    each = curvatures.sum(axis=1)
    precisions *= 1 - (each @ X > 0) / 20_000
    precisions += each @ (X - each @ X / each.sum()) ** 2


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from(["ignore", "draw"]))
def test_a_query_takes_the_step_of_the_plain_formula(seed, ties):
    random, model, names = np.random.default_rng(seed), ObjectRanker(ties=ties), "abcd"
    weights, precisions = np.zeros(4), np.zeros(4)
    for n in range(12):
        kinds = random.integers(4, size=random.integers(1, 6)) if n else np.arange(4)
        # Grades that all differ keep the scores apart, whose order the stakes depend on.
        grades = random.integers(3, size=len(kinds)) if n else np.arange(4)
        x = {at: {"kind": names[kind]} for at, kind in enumerate(kinds)}
        model.learn_one(x, dict(enumerate(grades)))
        naive_step(weights, precisions, np.eye(4)[kinds], grades, ties == "draw")
    found = model.predict_many([{"kind": name} for name in names])
    np.testing.assert_allclose(found, weights, atol=1e-6)


def test_grades_teach_curves_and_categories():
    model, score = trained(graded(300)), metrics.KendallTau()
    for x, y in graded(100, seed=1):
        score.update(y, model.predict_one(x))
    # Ties in the grades keep it from 1.
    assert score.get() > 0.75
    scores = model.predict_many([{"price": price, "colour": "red"} for price in (1, 5, 9)])
    assert scores[1] > max(scores[0], scores[2]) + 2


def test_batches_threads_and_resuming_give_the_same_bits(tmp_path):
    queries = list(graded(150))
    rows = [(c, y[n], at) for at, (x, y) in enumerate(queries) for n, c in x.items()]
    xs, grades, ids = map(list, zip(*rows, strict=True))
    one, many = trained(queries), ObjectRanker()
    many.learn_many(xs, grades, query=ids)
    resumed = pickle.loads(pickle.dumps(trained(queries[:20])))
    resumed.learn_many(xs[(start := ids.index(20)) :], grades[start:], query=ids[start:])
    assert snapshot(one) == snapshot(many) == snapshot(resumed)
    scores = one.predict_many(pd.DataFrame(xs), n_jobs=2)
    assert scores.tolist() == one.predict_many(xs).tolist()
    own = scores[: len(queries[0][0])]
    assert list(one.score_one(queries[0][0]).values()) == pytest.approx(own - own.mean())
    export(one, tmp_path / "small")
    assert load(tmp_path / "small").predict_many(xs) == pytest.approx(scores)


@pytest.mark.parametrize(
    ("y", "same"),
    [
        ({"a": 0, "b": 7.5, "c": 7.5}, [{"b", "c"}, "a"]),
        ({"a": 1, "b": None, "c": 2}, ["c", "a"]),
        (TopK(["b"]), Preferences([("b", "a"), ("b", "c")])),
    ],
)
def test_targets_that_say_the_same_teach_the_same(y, same):
    x = {"a": {"p": 1}, "b": {"p": 5}, "c": {"p": 2}}
    one, other = (trained([(x, each)] * 3).score_one(x) for each in (y, same))
    assert one == pytest.approx(other)
    assert len(set(one.values())) == 3


def test_home_advantage_and_ratings_are_learned_together():
    random, model = np.random.default_rng(0), ObjectRanker(names=True)
    skills = dict(zip("abcdef", np.linspace(-1.5, 1.5, 6), strict=True))
    for _ in range(3000):
        home, away = random.choice(list(skills), 2, replace=False).tolist()
        won = random.random() < expit(0.6 + skills[home] - skills[away])
        model.learn_one({home: {"home": 1}, away: {}}, {home: won, away: not won})
    assert model.score_one({name: {} for name in skills}) == pytest.approx(skills, abs=0.2)
    scores = model.score_one({"new": {"home": 1}, "newer": {}})
    assert scores["new"] - scores["newer"] == pytest.approx(0.6, abs=0.15)


def test_a_prompt_is_routed_by_its_words_which_the_model_does_not_keep():
    random, model = np.random.default_rng(0), ObjectRanker(names=True)
    topics, x = {"coder": "python traceback", "poet": "sonnet rhyme"}, {"coder": {}, "poet": {}}
    for n, best in zip(range(200), itertools.cycle(topics)):
        prompt = f"please help with w{n} and w{random.integers(30)} {topics[best]}"
        model.learn_one(x, TopK([best]), context={"prompt": prompt})
    for best, words in topics.items():
        context = {"prompt": f"what about this {words.split()[0]} here"}
        assert pickle.loads(pickle.dumps(model)).predict_one(x, context)[0] == best
    assert b"sonnet" not in pickle.dumps(model)


def test_a_number_in_the_context_is_scaled():
    random, model = np.random.default_rng(0), ObjectRanker()
    x = {"a": {"kind": "coat"}, "b": {"kind": "shirt"}}
    for kelvin in random.normal(290, 8, 200):
        model.learn_one(x, ["a", "b"][:: 1 if kelvin < 290 else -1], context={"kelvin": kelvin})
    assert [model.predict_one(x, {"kelvin": kelvin})[0] for kelvin in (285, 295)] == ["a", "b"]


FINITE = st.floats(allow_nan=False, allow_infinity=False) | st.none()
FEATURES = st.dictionaries(st.sampled_from("pq"), FINITE)


@settings(max_examples=40)
@given(st.lists(st.tuples(FEATURES, FEATURES, FEATURES, st.sampled_from([1e-9, 1, 1e12]))))
def test_no_finite_input_gives_nan(stream):
    model = ObjectRanker()
    for first, second, context, weight in stream:
        model.learn_one({0: first, 1: second}, [0, 1], weight, context)
        assert np.isfinite([*model.score_one({0: first, 1: second}, context).values()]).all()


@pytest.mark.parametrize(
    ("x", "y", "context", "message"),
    [
        ({"a": {"new": 1}, "b": {"p": b"x"}}, ["a", "b"], None, "candidate 'b': feature 'p'"),
        ({"a": {"v": [1, 2]}, "b": {"v": [1, 2, 3]}}, ["a", "b"], None, "feature 'v'"),
        ({"a": {}, "b": 3}, ["a"], None, "candidate 'b': its features are a int"),
        ({"a": {}, "b": {}}, {"a": "good"}, None, "the grade 'good' is not a finite number"),
        ({"a": {}, "b": {}}, ["a", "b"], {"t": b"x"}, "the context: feature 't'"),
        ({n: {} for n in range(10_001)}, TopK([0]), None, "over the limit of 10,000"),
    ],
)
def test_a_bad_query_is_named_and_nothing_is_lost(x, y, context, message):
    before = snapshot(model := trained(graded(5)))
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one(x, y, context=context)
    assert snapshot(model) == before


def test_a_bad_batch_is_named_and_nothing_is_lost():
    before, xs = snapshot(model := trained(graded(5))), [{"price": 1}] * 3
    with pytest.raises(ValueError, match="row 2: the query 'a' came before; sort"):
        model.learn_many(xs, [0, 1, 2], query=list("aba"))
    with pytest.raises(ValueError, match="row 1: the grade inf"):
        model.learn_many(xs, [0, np.inf, 2], query=list("aab"))
    assert snapshot(model) == before


@pytest.mark.filterwarnings("ignore:.*max_memory")
def test_endless_words_stay_under_the_ceiling():
    model = ObjectRanker(max_memory=400_000)
    for n in range(1500):
        x = {
            good: {f"w{n}.{good}": 1, "fine" if good else "poor": 1, f"v{n}": 1} for good in (0, 1)
        }
        model.learn_one(x, [1, 0], context={"kind": "any"})
    assert len(pickle.dumps(model)) < 200_000
    assert model.predict_one({"a": {"poor": 1}, "b": {"fine": 1}}) == ["b", "a"]


def test_a_learner_or_an_earlier_format_goes_on_by_differences():
    for model in ObjectRanker(DIAGONAL), load(FOLDER / "objects.lpc"):
        model.max_memory //= 2
        for _ in range(30):
            model.learn_one({"a": {"p": 1}, "b": {"p": 2}}, {"a": 0, "b": 1})
        assert pickle.loads(pickle.dumps(model)).predict_one({0: {"p": 1}, 1: {"p": 2}}) == [1, 0]
        with pytest.raises(ValueError, match="cannot take batches"):
            model.predict_many([{"p": 1}])
        with pytest.raises(ValueError, match="cannot learn from draws"):
            model.ties = "draw"


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=2), st.integers(1, 6))
def test_ndcg_is_scikit_learns(candidates, k):
    (gains, scores), metric = zip(*candidates, strict=True), metrics.NDCG(k)
    metric.update(dict(enumerate(gains)), dict(enumerate(scores)))
    assert metric.get() == pytest.approx(ndcg_score([gains], [scores], k=k))
