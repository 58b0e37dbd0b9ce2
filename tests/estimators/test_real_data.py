import gzip
import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks.data import datasets
from benchmarks.sections import ranking
from lpc_stream import (
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    learners,
)
from tests.support import needs_data

pytestmark = needs_data

LEAST_ACCURACY = {
    "letter": 0.81,
    "pendigits": 0.968,
    "segment": 0.92,
    "satimage": 0.845,
    "shuttle": 0.96,
    "vehicle": 0.74,
    "vowel": 0.68,
    "dna": 0.90,
    "plants-margin": 0.69,
    "banking77": 0.79,
    "clinc150": 0.87,
    "sector": 0.785,
}


@pytest.mark.parametrize("name", LEAST_ACCURACY)
def test_the_default_is_accurate(name):
    X, y = datasets.classification(name)
    assert np.mean(PairwiseClassifier().predict_learn_many(X, y) == y) >= LEAST_ACCURACY[name]


def test_qweighted_asks_at_most_a_fifth_of_letters_pairs():
    stream, model, asked = datasets.classification("letter"), PairwiseClassifier(), []
    for x, y in zip(stream.dicts()[:3000], stream.y, strict=False):
        asked.append(len(model.trace_one(x)))
        model.learn_one(x, y)
    assert np.mean(asked) <= 325 / 5


LEAST_MICRO_F1 = {
    "yeast": 0.635,
    "emotions": 0.635,
    "enron": 0.57,
    "medical": 0.715,
    "bibtex": 0.44,
    "Slashdot": 0.525,
    "Ohsumed": 0.535,
    "rcv1subset1": 0.50,
    "Reuters": 0.82,
    "delicious": 0.345,
}


def tagged(X, Y, **settings):
    model, chosen = PairwiseMultiLabelClassifier(**settings), np.zeros(Y.shape, bool)
    found = model.predict_learn_many(X, Y)
    chosen[:, model.labels] = found
    return chosen


@pytest.mark.parametrize("name", LEAST_MICRO_F1)
def test_the_default_tagger_is_accurate_and_gives_enough_tags(name):
    X, Y = datasets.tagging(name)
    chosen = tagged(X, Y)
    assert f1_score(Y, chosen, average="micro") >= LEAST_MICRO_F1[name]
    assert chosen.sum() == pytest.approx(Y.sum(), rel=0.15)


def test_the_tagger_copes_with_most_relevance_unknown():
    X, Y = datasets.tagging("Reuters")
    assert f1_score(Y, tagged(X, datasets.hide(Y, 0.7)), average="micro") >= 0.72


def test_a_cut_for_each_tag_raises_macro_f1():
    X, Y = datasets.tagging("enron")
    own, shared = tagged(X, Y, threshold="per_label"), tagged(X, Y)
    assert f1_score(Y, own, average="macro") > f1_score(Y, shared, average="macro") + 0.02


LEAST_TAU = {"authorship": 0.89, "pendigits": 0.905, "fried": 0.98, "wine": 0.83, "iris": 0.72}
LEAST_TAU |= {"vowel": 0.6, "housing": 0.6, "wisconsin": 0.54, "calhousing": 0.23, "bodyfat": 0.22}


@pytest.mark.parametrize("name", LEAST_TAU)
def test_the_default_ranker_is_accurate(name):
    assert ranking.tau(PairwiseLabelRanker(), name) >= LEAST_TAU[name]


@pytest.mark.parametrize(
    ("name", "least"),
    {"pendigits": 0.985, "satimage": 0.875, "segment": 0.92, "vowel": 0.79}.items(),
)
def test_the_kernel_perceptron_is_accurate(name, least):
    X, y = datasets.classification(name)
    assert (
        np.mean(PairwiseClassifier(learners.KernelPerceptron()).predict_learn_many(X, y) == y)
        >= least
    )


@pytest.mark.parametrize(
    ("name", "least"), {"elec": 0.9, "weather": 0.785, "outdoor": 0.905, "gas": 0.98}.items()
)
def test_forgetting_follows_drift(name, least):
    (X, y), model = datasets.drift(name), PairwiseClassifier(learners.AROW(forgetting="auto"))
    assert np.mean(model.predict_learn_many(X, y) == y) >= least


def test_passing_bad_weather_does_not_spoil_predictions_whose_labels_come_late():
    with gzip.open(datasets.FOLDER / "events/flights.jsonl.gz") as file:
        xs = list(map(json.loads, file))
    ys, model, losses = [x.pop("late") for x in xs], PairwiseClassifier(), []
    for x, y, later, truth in zip(xs, ys, xs[600:], ys[600:], strict=False):
        model.learn_one(x, y)
        losses.append(-np.log(model.predict_proba_one(later).get(truth, 1e-6)))
    # The base rate gives 0.548.
    assert np.mean(losses[100:]) < 0.53
