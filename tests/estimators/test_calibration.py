"""Every default's probabilities, against those that made the data."""

import numpy as np
import pytest
from scipy import sparse, special

from lpc_stream import (
    HierarchicalClassifier,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseMultiLabelClassifier,
)


def drawn(chances):
    return (chances.cumsum(axis=1) < np.random.default_rng(1).random((len(chances), 1))).sum(axis=1)


def on_second_half(model, X, y):
    """Each answer is given before its row is learned."""
    half, answers = X.shape[0] // 2, []
    model.learn_many(X[:half], y[:half])
    for start in range(half, X.shape[0], step := half // 50):
        answers.append(model.predict_proba_many(X[start : start + step]))
        model.learn_many(X[start : start + step], y[start : start + step])
    return np.vstack(answers)


def divergence(truth, found):
    return special.rel_entr(truth, found).sum(axis=1).mean()


@pytest.mark.parametrize(("offset", "rate"), [(-7.5, 0.001), (-5.2, 0.01), (-3.6, 0.045)])
def test_a_rare_class_gets_its_rate(offset, rate):
    X = np.random.default_rng(0).normal(size=(int(400 / rate) // 100 * 100, 8))
    chance = special.expit(X[:, :3].sum(axis=1) * 0.6 + offset)
    truth = np.column_stack([1 - chance, chance])
    found, truth = on_second_half(PairwiseClassifier(), X, drawn(truth)), truth[len(X) // 2 :]
    assert found[:, 1].mean() == pytest.approx(truth[:, 1].mean(), rel=0.15)
    assert divergence(truth, found) < 0.15 * rate


@pytest.mark.parametrize(
    "model",
    [PairwiseClassifier(), HierarchicalClassifier({0: "a", 1: "a", 2: "b", 3: "b"})],
    ids=type,
)
def test_classes_of_unequal_size_get_their_probabilities(model):
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 6))
    truth = special.softmax(0.6 * X @ random.normal(size=(6, 4)) - 1.3 * np.arange(4), axis=1)
    found = on_second_half(model, X, drawn(truth))
    np.testing.assert_allclose(found.mean(axis=0), truth[10_000:].mean(axis=0), rtol=0.15)
    assert divergence(truth[10_000:], found) < 0.006


@pytest.mark.parametrize(("classes", "columns", "rows"), [(60, 20, 1500), (26, 8, 4000)])
def test_many_classes_with_few_examples_are_as_sure_as_they_are_right(classes, columns, rows):
    random = np.random.default_rng(0)
    y = np.append(np.arange(classes), random.integers(classes, size=rows - classes))
    X = 1.2 * random.normal(size=(classes, columns))[y] + random.normal(size=(rows, columns))
    found = on_second_half(PairwiseClassifier(), X, y)
    accuracy = np.mean(found.argmax(axis=1) == y[rows // 2 :])
    assert found.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize("enrich", [True, False])
def test_grades_get_their_probabilities(enrich):
    X = np.random.default_rng(0).normal(size=(20_000, 6))
    truth = np.diff(special.expit([-99, -6, -2, 1, 5.5, 99] - 2 * X[:, :1] - X[:, 1:2]), axis=1)
    found = on_second_half(OrdinalClassifier(enrich=enrich), X, y := drawn(truth))
    np.testing.assert_allclose(found.mean(axis=0), np.bincount(y) / len(y), rtol=0.12)
    assert divergence(truth[10_000:], found) < 0.015


def bags(rows, words=3000):
    columns = np.random.default_rng(0).zipf(1.3, size=(rows, 12)) % words
    X = sparse.csr_array((np.ones(columns.size), (np.arange(rows).repeat(12), columns.ravel())))
    return (X > 0).astype(float)


@pytest.mark.parametrize("offset", [-5.5, -4])
def test_a_rare_class_of_text_gets_its_rate(offset):
    X = bags(30_000)
    chance = special.expit(2.5 * X[:, 20:40].sum(axis=1).clip(0, 2) + offset - 2)
    model = PairwiseClassifier()
    found = on_second_half(model, X, drawn(np.column_stack([1 - chance, chance])))
    assert model.chosen_learner.covariance == "tied"
    assert found[:, 1].mean() == pytest.approx(chance[15_000:].mean(), rel=0.15)


def test_rare_tags_probabilities_sum_to_their_count():
    X, random = bags(8000), np.random.default_rng(2)
    evidence = 4 * X[:, 5:305].toarray()
    truth = special.expit(evidence - np.linspace(3, 8, 300))
    Y = random.random(truth.shape) < truth
    found = on_second_half(PairwiseMultiLabelClassifier(), X, Y)
    counts = Y[:4000].sum(axis=0)
    for low, high in [(1, 5), (5, 20), (20, 4000)]:
        group = (low <= counts) & (counts < high)
        assert found[:, group].sum() == pytest.approx(truth[4000:, group].sum(), rel=0.25)
