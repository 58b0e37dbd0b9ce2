"""A tagger on rows that are sorted by tag."""

import collections
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseMultiLabelClassifier, export, learners, load
from lpc_stream.compiled.eviction import GONE
from lpc_stream.estimators import sharding
from tests.support import allows_vanishing, as_matrix, snapshot, table, train

pytestmark = allows_vanishing
SPARSE = learners.NeutralAROW(sparse=True)
every_variant = pytest.mark.parametrize("learner", [None, SPARSE], ids=["dense", "sparse"])


def tagged_bags(rows=3000):
    """A word is seven times as likely under its own tag. Tag 6 stands for none."""
    random = np.random.default_rng(0)
    rates = np.full((7, 420), 0.01) + 0.06 * np.kron(np.eye(7), np.ones(60))
    ys = random.integers(7, size=rows)
    X = random.random((rows, 420)) < rates[ys]
    return [dict.fromkeys(np.flatnonzero(x).tolist(), 1.0) for x in X], tags_of(ys.tolist())


def tags_of(ys):
    return [[] if y == 6 else [y, 9] if y % 2 else [y] for y in ys]


def tagged_table(rows=3000):
    xs, ys = table(rows, labels=6, features=12)
    return xs, tags_of(ys)


def in_order(xs, ys, rows=2400):
    order = sorted(range(rows), key=lambda n: ys[n])
    return [xs[n] for n in order], [ys[n] for n in order]


def micro_f1(model, xs, ys):
    chosen = list(map(model.predict_tags_one, xs))
    hits = sum(len({*one} & {*other}) for one, other in zip(chosen, ys, strict=True))
    return 2 * hits / sum(map(len, chosen + ys))


def rehearsal_of(model):
    return model._engine.model.state.rehearsal


@pytest.mark.parametrize("learner", [None, SPARSE, learners.Blend()], ids=str)
@pytest.mark.parametrize("stream", [tagged_bags, tagged_table])
def test_sorted_rows_teach_nearly_what_shuffled_ones_do(learner, stream):
    xs, ys = stream()
    shuffled = train(PairwiseMultiLabelClassifier(), xs[:2400], ys[:2400])
    ordered = train(PairwiseMultiLabelClassifier(learner), *in_order(xs, ys))
    test = xs[2400:], ys[2400:]
    assert micro_f1(ordered, *test) > micro_f1(shuffled, *test) - 0.08
    expected = ordered.predict_proba_many(xs[2400:]).sum()
    assert expected == pytest.approx(sum(map(len, ys[2400:])), rel=0.2)


def test_a_long_run_after_shuffled_rows_erases_little():
    xs, ys = tagged_bags(9000)
    model = train(PairwiseMultiLabelClassifier(), xs[:2000], ys[:2000])
    before, run = micro_f1(model, xs[8000:], ys[8000:]), [n for n in range(8000) if ys[n] == [2]]
    train(model, [xs[n] for n in run], [ys[n] for n in run])
    assert micro_f1(model, xs[8000:], ys[8000:]) > before - 0.04


def naive_runs(sets):
    """After each example, whether one of its tags has had a streak with a chance below e⁻¹⁶."""
    counts, lengths = collections.Counter(), {}
    for n, tags in enumerate(sets, 1):
        lengths = {tag: lengths.get(tag, 0) + 1 for tag in tags or ["none"]}
        counts.update(lengths.keys())
        yield min((counts[t] / n) ** (length - 1) for t, length in lengths.items()) < math.exp(-16)


@given(st.lists(st.tuples(st.sets(st.integers(0, 11), max_size=3), st.integers(1, 25)), max_size=9))
def test_runs_and_urns_are_what_a_naive_count_gives(runs):
    sets = [[99], *(sorted(tags) for tags, length in runs for _ in range(length))]
    model = PairwiseMultiLabelClassifier(features=Features(text=["t"]))
    for n, (tags, is_due) in enumerate(zip(sets, naive_runs(sets), strict=True)):
        model.learn_one({"t": "".join(chr(0x1F600 + tag) for tag in tags[:1] or [20])}, tags)
        assert rehearsal_of(model).is_due() == is_due, n
    stored, names = model.__getstate__()["model"]["tables"], model._engine.model.labels.names
    kept = [sorted(names[tag] for tag in row if tag > 0) for row in stored["rehearsal.sets"]]
    assert kept == sets
    assert len(stored["rehearsal.marks"]) == stored["rehearsal.notes"][:, 0].sum()
    assert {names[tag] for tag in stored["rehearsal.marks"]} <= {None}.union(*sets)


def test_a_made_up_example_has_the_terms_of_its_tags_and_none_twice():
    model, made_up = PairwiseMultiLabelClassifier(), []
    for tag in range(4):
        for n in range(100):
            words = [1000 * tag + (7 * n + 31 * k) % 300 for k in range(6)]
            model.learn_one(dict.fromkeys(words, 1.0), [tag])
            rehearsal, inner = rehearsal_of(model), model._engine.model
            tags = {inner.labels.names[at] for at in rehearsal.tags[: rehearsal.tag_count]}
            if tags != {tag}:
                slots = rehearsal.row.slots[: rehearsal.row.sparse_size]
                made_up.append((tags, inner.encoder.sparse_names(slots)))
    for tag in range(4):
        places = np.flatnonzero(rehearsal.marks == inner.labels.indices[tag])
        words = inner.encoder.sparse_names(rehearsal.slots[places])
        assert (len(words), {word // 1000 for word in words}) == (600, {tag})
        # Neighbours in the urn are seldom of one example.
        assert np.mean(np.diff(words) % 300 == 31) < 0.05
    assert len(made_up) > 100
    for tags, words in made_up:
        assert len(set(words)) == len(words) > 3
        assert {word // 1000 for word in words} == tags


def test_a_full_urn_is_a_fair_sample():
    xs, ys = tagged_bags(6000)
    model = train(PairwiseMultiLabelClassifier(max_memory=5_000_000), *in_order(xs, ys, 6000))
    marks, names = rehearsal_of(model).marks, model._engine.model.labels.names
    assert 1000 < len(marks) < sum(map(len, xs)) / 10
    for tag in (None, 0, 4):
        assert np.mean(marks == names.index(tag)) == pytest.approx(1 / 7, abs=0.035)


def test_an_example_with_unknown_tags_is_not_rehearsed():
    xs, ys = in_order(*tagged_bags())
    model = PairwiseMultiLabelClassifier(unlisted="unknown")
    train(model, xs, [dict.fromkeys(y, True) for y in ys])
    assert not rehearsal_of(model).totals.any()


@every_variant
@pytest.mark.parametrize("stream", [tagged_bags, tagged_table])
def test_threads_shards_and_resuming_are_exact(learner, stream):
    xs, ys = in_order(*stream(), 1500)
    X, Y = as_matrix(xs), np.array(ys, object)
    one, two = (PairwiseMultiLabelClassifier(learner) for _ in range(2))
    one.learn_many(X, ys)
    two.learn_many(X[:400], ys[:400])
    parts = [sharding.learn_shard(sharding.split_off(two, n, 3), X, Y, 400) for n in range(3)]
    states, logs = zip(*parts, strict=True)
    thresholds = sharding.replay_logs(sharding.thresholds_of(two), *logs)
    joined = sharding.join(states[0], list(map(sharding.trained_share, states[1:])), thresholds)
    two = pickle.loads(pickle.dumps(two))
    two.learn_many(X[400:], ys[400:], n_jobs=2)
    assert snapshot(one) == snapshot(two) == snapshot(joined)


@pytest.mark.parametrize("learner", [None, SPARSE, learners.Blend()], ids=str)
@pytest.mark.parametrize("stream", [tagged_bags, tagged_table])
def test_an_export_answers_as_the_model_that_learned_sorted_rows(learner, stream, tmp_path):
    xs, ys = stream()
    model = train(PairwiseMultiLabelClassifier(learner), *in_order(xs, ys))
    export(model, tmp_path / "model")
    slim = load(tmp_path / "model")
    gaps = abs(slim.predict_proba_many(xs[2400:]) - model.predict_proba_many(xs[2400:]))
    # An export leaves out the smallest weights.
    assert gaps.max() < 0.1
    assert gaps.mean() < 0.003


@every_variant
def test_a_retired_tag_is_rehearsed_no_more(learner):
    xs, ys = in_order(*tagged_bags())
    model = train(PairwiseMultiLabelClassifier(learner), xs[:1500], ys[:1500])

    def tags_kept():
        names, sets = model._engine.model.labels.names, rehearsal_of(model).sets
        return [[names[tag] for tag in row if tag != GONE] for row in sets]

    before = tags_kept()
    model.retire(1)
    assert tags_kept() == [[tag for tag in row if tag != 1] for row in before] != before
    assert 1 not in train(model, xs[1500:], ys[1500:]).labels


@pytest.mark.filterwarnings("ignore:.*max_memory")
@pytest.mark.parametrize("max_memory", [180_000, 400_000])
@every_variant
def test_at_the_ceiling_a_sorted_stream_resumes_exactly(learner, max_memory):
    xs, ys = in_order(*tagged_bags())
    xs = [x | {f"new {n}": 1.0} for n, x in enumerate(xs)]
    # A learner that was chosen refuses new tags at the ceiling.
    ys[0] = [*range(6), 9]
    model = train(PairwiseMultiLabelClassifier(learner, max_memory=max_memory), xs[:900], ys[:900])
    twin = pickle.loads(pickle.dumps(model))
    twin.learn_many(xs[900:], ys[900:])
    assert snapshot(twin) == snapshot(train(model, xs[900:], ys[900:]))


@pytest.mark.parametrize(("name", "wrong"), [("marks", 99), ("slots", 9999), ("sets", -2)])
def test_a_stored_index_out_of_range_is_refused(name, wrong):
    state = train(PairwiseMultiLabelClassifier(), *tagged_bags(300)).__getstate__()
    state["model"]["tables"][f"rehearsal.{name}"][0] = wrong
    with pytest.raises(ValueError, match=f"{name} has an index out of range"):
        PairwiseMultiLabelClassifier.__new__(PairwiseMultiLabelClassifier).__setstate__(state)
