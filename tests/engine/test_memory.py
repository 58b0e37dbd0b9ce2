import warnings

import numpy as np
import pytest

from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from tests.support import DUAL, LEARNERS, accuracy, as_matrix, snapshot, table, texts, train
from tests.support.memory import peak_bytes


def endless_text(rows, most_labels):
    """New words in every example, and a new label every fifty."""
    random = np.random.default_rng(0)
    for n in range(rows):
        label = int(random.integers(min(2 + n // 50, most_labels)))
        noise = {f"some rather long word {n}.{place}": 1 for place in range(5)}
        yield {f"own {label}": 1, f"also {label}": 1} | noise, label


def peak_and_hits(model, stream):
    hits = bytearray()

    def step(x, y):
        hits.append(model.predict_one(x) == y)
        model.learn_one(x, y)

    return peak_bytes(step(x, y) for x, y in stream), np.array(hits)


@pytest.mark.parametrize("learner", [None, *LEARNERS, DUAL], ids=str)
def test_endless_words_stay_under_the_ceiling_with_one_warning(learner):
    most_labels = 100 if learner is None else 4
    with warnings.catch_warnings(record=True, action="always") as found:
        # Compile first, so that the compiler's own memory is not counted.
        model = PairwiseClassifier(learner, max_memory=1_000_000)
        train(model.clone(), *zip(*endless_text(6000, most_labels), strict=True))
        found.clear()
        peak, hits = peak_and_hits(model, endless_text(6000, most_labels))
    assert peak < 1_000_000
    assert hits[-500:].mean() > 0.93
    assert len(model.labels) == most_labels
    assert ["max_memory" in str(warning.message) for warning in found] == [True]


@pytest.mark.filterwarnings("ignore:.*max_memory")
def test_the_tagger_stays_under_the_ceiling_as_tags_and_words_arrive():
    def stream(rows):
        return ((x, {y, "all"}) for x, y in endless_text(rows, 100))

    PairwiseMultiLabelClassifier().precompile()
    peak_and_hits(PairwiseMultiLabelClassifier(), stream(100))
    model = PairwiseMultiLabelClassifier(max_memory=1_000_000)
    assert peak_and_hits(model, stream(6000))[0] < 1_000_000
    assert set(model.rank_one({"own 7": 1, "also 7": 1}, top=2)) == {7, "all"}


@pytest.mark.filterwarnings("ignore:.*(max_memory|text or an id)")
def test_an_id_column_stays_under_the_ceiling():
    def stream(rows):
        return (({"size": n % 2 + 1, "id": f"{n:032x}"}, n % 2) for n in range(rows))

    peak_and_hits(PairwiseClassifier(max_memory=200_000), stream(1000))
    peak, hits = peak_and_hits(PairwiseClassifier(max_memory=8 << 20), stream(20_000))
    assert peak < 8 << 20
    assert hits[-1000:].all()


def test_the_default_shrinks_as_labels_arrive_and_keeps_what_it_knew():
    xs, ys = table(rows=6000, labels=120, features=20)
    order = np.argsort(np.array(ys) + np.random.default_rng(0).uniform(0, 120, 6000))
    xs, ys = [xs[n] for n in order], [ys[n] for n in order]
    model, kinds = PairwiseClassifier(max_memory=1_500_000), []
    for n, (x, y) in enumerate(zip(xs, ys, strict=True)):
        model.learn_one(x, y)
        if (kind := model.chosen_learner.covariance) not in kinds:
            kinds.append(kind)
            assert np.mean(model.predict_many(xs[: n + 1]) == ys[: n + 1]) > 0.8
    assert kinds == ["full", "diagonal", "tied"]
    fresh = PairwiseClassifier(max_memory=1_500_000)
    assert peak_and_hits(fresh, zip(xs, ys, strict=True))[0] < 1_500_000


def test_a_chosen_learner_refuses_a_label_and_names_one_that_fits():
    xs, _ = table(rows=40, features=30)
    model = train(PairwiseClassifier(learners.AROW("full"), max_memory=2**20), xs[:5], range(5))
    before = snapshot(model)
    with pytest.raises(ValueError, match=r"row (\d+): the new label \1 does not fit") as refusal:
        model.learn_many(as_matrix(xs), range(40))
    assert snapshot(model) == before

    fitting = int(str(refusal.value).split()[1].rstrip(":"))
    before = snapshot(train(model, xs[:fitting], range(fitting)))
    with pytest.raises(
        ValueError, match=r"max_memory.*learner=AdditiveLogistic\(covariance='diagonal'"
    ):
        model.learn_one(xs[0] | {"new": 1}, "one more")
    assert snapshot(model) == before


def test_the_default_refuses_only_labels_that_nothing_could_hold():
    with pytest.raises(ValueError, match=r"does not fit.*raise max_memory$"):
        PairwiseClassifier(max_memory=1000).learn_one({"a": 1}, "first")


@pytest.mark.parametrize("learner", [None, learners.AROW("full")], ids=str)
def test_a_table_too_wide_for_the_ceiling_is_learned_in_part(learner):
    xs, ys = table(rows=300, labels=2, features=500)
    model = train(PairwiseClassifier(learner, max_memory=100_000), [{}, {}], [0, 1])
    with pytest.warns(UserWarning, match="max_memory"):
        assert accuracy(model, xs, ys) > 0.9


def test_the_rarest_features_go_first():
    model = PairwiseClassifier(max_memory=200_000)
    xs, ys = texts(rows=3000, vocabulary=10**6)
    with pytest.warns(UserWarning, match="drops its rarest features"):
        train(model, xs, ys)
    assert set(range(25)) <= set(model._engine.model.encoder.code_of)


@pytest.mark.filterwarnings("ignore:.*max_memory")
@pytest.mark.parametrize("name", [int, lambda n: "w" * (n // 200) + str(n)], ids=["same", "longer"])
@pytest.mark.parametrize("max_memory", [7 << 20, 9 << 20, 12 << 20])
def test_the_last_features_that_fit_do_not_each_cost_a_copy(max_memory, name):
    model, copies = PairwiseClassifier(max_memory=max_memory), 0
    for n in range(20_000):
        before = model._engine.model.state.tables()["sparse_weights"]
        model.learn_one({name(n): 1.0, f"own {n % 20}": 1.0}, n % 20)
        copies += n > 256 and model._engine.model.state.sparse_weights is not before
    assert len(model._engine.model.encoder.code_of) < 20_000
    # Each drop makes one too, and another if it goes back below `CHECKED_FEATURES`.
    assert copies < 40
