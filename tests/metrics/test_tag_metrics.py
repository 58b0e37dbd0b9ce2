import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from lpc_stream import metrics

SET_METRICS = {
    metrics.MicroF1: lambda *a, **k: sk.f1_score(*a, average="micro", **k),
    metrics.MacroF1: lambda *a, **k: sk.f1_score(*a, average="macro", **k),
    metrics.ExampleF1: lambda *a, **k: sk.f1_score(*a, average="samples", zero_division=1, **k),
    metrics.ExactMatch: sk.accuracy_score,
    metrics.HammingLoss: sk.hamming_loss,
}
RANKING_METRICS = {
    metrics.AveragePrecision: sk.label_ranking_average_precision_score,
    metrics.RankingLoss: sk.label_ranking_loss,
}
ALL = [*SET_METRICS, *RANKING_METRICS, metrics.PrecisionAtK]
KINDS = [
    lambda row: dict(enumerate(row)),
    lambda row: dict(enumerate(row.astype(int).tolist())),
    lambda row: dict.fromkeys(np.flatnonzero(row).tolist(), True),
    lambda row: set(np.flatnonzero(row).tolist()),
    lambda row: np.flatnonzero(row).tolist(),
]
seeds = st.integers(0, 2**32)


def sample(seed):
    """Truth in which every tag occurs, scores rich in ties, and weights."""
    random = np.random.default_rng(seed)
    truth = np.vstack([random.random((12, 5)) < 0.3, np.ones(5, bool)])
    return truth, random.integers(5, size=truth.shape) / 4, random.uniform(0.5, 2, len(truth))


def fed(metric, truths, predictions, weights):
    for y_true, y_pred, w in zip(truths, predictions, weights, strict=True):
        metric.update(y_true, y_pred, w)
    return metric


@pytest.mark.parametrize("metric", SET_METRICS)
@given(seeds, st.sampled_from(KINDS), st.sampled_from(KINDS))
def test_set_metrics_agree_with_scikit_learn_in_every_form(metric, seed, true_form, kind):
    truth, scores, weights = sample(seed)
    found = fed(metric(), map(true_form, truth), map(kind, scores > 0.5), weights).get()
    assert found == pytest.approx(SET_METRICS[metric](truth, scores > 0.5, sample_weight=weights))


@pytest.mark.parametrize("metric", RANKING_METRICS)
@given(seeds, st.sampled_from(KINDS))
def test_ranking_metrics_agree_with_scikit_learn(metric, seed, kind):
    truth, scores, weights = sample(seed)
    predictions = [{tag: {False: 1 - p, True: p} for tag, p in enumerate(row)} for row in scores]
    found = fed(metric(), map(kind, truth), predictions, weights).get()
    assert found == pytest.approx(RANKING_METRICS[metric](truth, scores, sample_weight=weights))


@given(seeds, st.integers(1, 6))
def test_precision_at_k_counts_the_top_of_a_list(seed, k):
    truth, scores, _ = sample(seed)
    orders = np.argsort(-scores)
    found = fed(metrics.PrecisionAtK(k), map(KINDS[3], truth), orders.tolist(), [1] * 13).get()
    assert found == pytest.approx(np.take_along_axis(truth, orders, 1)[:, :k].sum() / (13 * k))


@pytest.mark.parametrize("metric", ALL)
@given(seeds)
def test_unknown_tags_are_skipped(metric, seed):
    truth, scores, weights = sample(seed)
    truths, predictions = list(map(KINDS[0], truth)), list(map(KINDS[0], scores))
    expected = pytest.approx(fed(metric(), truths, predictions, weights).get())
    bold = [prediction | {"other": 1.0} for prediction in predictions]
    assert fed(metric(), [y | {"other": None} for y in truths], bold, weights).get() == expected
    assert fed(metric(unlisted="unknown"), truths, bold, weights).get() == expected


@pytest.mark.parametrize("metric", ALL)
def test_reverting_takes_an_example_back(metric):
    measure = metric()
    measure.update({"a"}, {"a": 0.9})
    measure.update({"a", "b"}, {"a": 0.9, "b": 0.1, "c": 0.6})
    before = measure.get()
    measure.update({"d"}, {"e": 0.7, "d": 0.1}, w=0.3)
    assert measure.get() != pytest.approx(before)
    measure.revert({"d"}, {"e": 0.7, "d": 0.1}, w=0.3)
    assert measure.get() == pytest.approx(before)
    assert measure.clone().get() == 0


def test_a_tag_that_the_model_has_never_seen_is_a_miss():
    scores = [fed(metric(), [{"new"}], [{"old": False}], [1]).get() for metric in ALL]
    assert scores == [0, 0, 0, 0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("y_true", "message"), [("ab", "the string 'ab'"), ({"a": "0"}, "tag 'a'")]
)
def test_a_bad_target_is_refused(y_true, message):
    with pytest.raises((TypeError, ValueError), match=message):
        metrics.MicroF1().update(y_true, set())
