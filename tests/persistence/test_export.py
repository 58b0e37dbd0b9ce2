"""Models for predicting only, and the sizes of stored models."""

import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import (
    PairwiseClassifier,
    PairwiseMultiLabelClassifier,
    export,
    learners,
    load,
    save,
)
from lpc_stream.cli.main import main as command
from lpc_stream.compiled.packing import Packed, packed
from tests.support import (
    DUAL,
    FOREST,
    KERNEL,
    every_model,
    snapshot,
    table,
    tagged_words,
    texts,
    train,
)
from tests.support.stored import answers


def stored(model, write=save):
    write(model, file := io.BytesIO())
    return file.getvalue()


def exported(model):
    return load(io.BytesIO(stored(model, export)))


@every_model
def test_an_export_answers_as_its_model_and_cannot_learn(task, learner):
    xs, ys = table(rows=120)
    ys = task.targets(ys)
    before = snapshot(model := train(task.estimator(learner), xs, ys))
    if learner in (DUAL, KERNEL):
        with pytest.raises(ValueError, match="cannot be exported"):
            export(model, io.BytesIO())
        return
    small = exported(model)
    assert answers(small, xs) == answers(model, xs)
    assert snapshot(model) == before
    assert snapshot(pickle.loads(pickle.dumps(small))) == snapshot(small)
    for attempt in (
        lambda: small.learn_one(xs[0], ys[0]),
        lambda: small.learn_many(xs, ys),
        lambda: small.retire(small.labels[0]),
    ):
        with pytest.raises(ValueError, match="for predicting only"):
            attempt()


@pytest.mark.parametrize("learner", [None, learners.NeutralAROW(sparse=True)], ids=str)
def test_an_export_of_sparse_features_is_small_and_answers_nearly_the_same(learner):
    X, Y = tagged_words(1200)
    (model := PairwiseMultiLabelClassifier(learner)).learn_many(X, Y)
    small = exported(model)
    assert len(stored(small)) < 0.5 * len(stored(model))
    assert np.abs(small.predict_proba_many(X) - model.predict_proba_many(X)).mean() < 1e-3
    assert (small.predict_many(X) != model.predict_many(X)).sum() < 0.02 * Y.sum()
    assert snapshot(exported(small)) == snapshot(small)


def test_an_exported_forest_has_none_of_its_rows():
    xs, ys = table(rows=100)
    model = train(PairwiseClassifier(FOREST), xs, ys)
    tables = model.__getstate__()["model"]["tables"]
    [row] = [values[-1].tobytes() for key, values in tables.items() if key.endswith("row_values")]
    assert row in stored(model)
    assert row not in stored(model, export)


def test_a_file_has_no_weight_that_was_never_set():
    model = train(PairwiseClassifier(), *texts(rows=1500, labels=100))
    assert len(stored(model)) < 0.5 * 8 * 100 * model._engine.model.encoder.size


@given(st.integers(0, 2**32), st.floats(0, 0.8), st.sampled_from([0, 1]))
def test_a_packed_table_unpacks_to_the_same_bits(seed, share, unset):
    random = np.random.default_rng(seed)
    values = np.where(random.random((90, 13)) < share, random.normal(size=(90, 13)), unset)
    values[0, 0], roomy = -0.0, np.full((100, 16), 7, np.float32)
    Packed.checked(packed(values := values.astype(np.float32), unset)).copy_into(roomy)
    assert roomy[:90, :13].tobytes() == values.tobytes()
    assert (roomy[90:] == 7).all()
    assert (roomy[:, 13:] == 7).all()


def test_a_packed_table_must_have_what_it_claims():
    whole = packed(np.eye(40, dtype=np.float32), 0)
    for change in {"values": whole["values"][1:]}, {"shape": (40, 4000)}, {"unset": "0"}:
        with pytest.raises(ValueError, match="a packed table"):
            Packed.checked(whole | change)


def test_a_tagger_with_many_tags_turns_sparse_at_the_same_example_on_every_path():
    random = np.random.default_rng(0)
    xs = [dict.fromkeys(random.integers(90_000, size=15).tolist(), 1.0) for _ in range(700)]
    for ys in [[n] for n in range(700)], [[2 * n % 600, 2 * n % 600 + 1] for n in range(700)]:
        one, many = train(PairwiseMultiLabelClassifier(), xs, ys), PairwiseMultiLabelClassifier()
        many.learn_many(xs, ys, n_jobs=2)
        assert one.chosen_learner.sparse
        assert snapshot(one) == snapshot(many)


def test_the_command_exports_and_will_not_go_on_with_the_copy(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("kg,kind\n" + "4,cat\n30,dog\n" * 9)
    assert not command(["learn", "t.csv", "--model", "whole"])
    assert command(["export", "whole", "whole"]) == 1
    assert not command(["export", "whole", "small"])
    capsys.readouterr()
    assert not command(["predict", "t.csv", "--model", "small"])
    assert capsys.readouterr().out.split()[1:3] == ["cat", "dog"]
    assert command(["learn", "t.csv", "--model", "small", "--skip-bad-rows"]) == 1
    assert "for predicting only" in capsys.readouterr().err
