import numpy as np
import pytest

from lpc_stream import PairwiseClassifier, learners
from tests.support import accuracy, progressive, table, texts, train


def chosen(xs, ys):
    model = train(PairwiseClassifier(), xs, ys)
    return model.chosen_learner.covariance, model._engine.model.encoder.dense_names[1:]


def test_a_table_gets_a_full_covariance_and_a_wide_one_a_diagonal():
    # One cluster, so that the columns are independent.
    assert chosen(*table(labels=1, features=100))[0] == "full"
    assert chosen(*table(labels=1, features=101))[0] == "diagonal"


def test_text_gets_tied_weights_with_its_numbers_apart():
    xs, ys = texts()
    assert chosen([x | {"time": 1e9 + n} for n, x in enumerate(xs)], ys) == ("tied", ["time"])


def test_a_stop_word_among_weighted_words_is_not_a_number():
    xs, ys = texts()
    random = np.random.default_rng(0)
    xs = [{w: random.random() for w in x} | {"the": random.random() / 100} for x in xs]
    assert chosen(xs, ys) == ("tied", [])


@pytest.mark.filterwarnings("ignore:.*text or an id")
def test_a_table_stays_a_table_beside_an_id():
    xs, ys = table()
    kind, dense = chosen([x | {"id": f"n{n}"} for n, x in enumerate(xs)], ys)
    assert (kind, dense) == ("full", list(range(6)))


@pytest.mark.parametrize("stream", [table, texts])
def test_the_choice_can_be_asked_for_by_name(stream):
    xs, ys = stream()
    default = train(PairwiseClassifier(), xs[:256], ys[:256])
    kind = learners.AdditiveLogistic if stream is table else learners.AROW
    assert isinstance(default.chosen_learner, kind)
    named = train(PairwiseClassifier(default.chosen_learner), xs[:256], ys[:256])
    assert progressive(named, xs[256:], ys[256:]) == progressive(default, xs[256:], ys[256:])


@pytest.mark.parametrize("features", [6, 150])
def test_a_column_that_arrives_late_is_used(features):
    xs, _ = table(rows=5000, features=features)
    late = np.random.default_rng(1).uniform(100, 200, size=5000).tolist()
    ys = [value > 150 for value in late]
    xs = [x | {"late": late[n]} if n > 300 else x for n, x in enumerate(xs)]
    model = train(PairwiseClassifier(), xs[:4500], ys[:4500])
    assert accuracy(model, xs[4500:], ys[4500:]) > 0.75
