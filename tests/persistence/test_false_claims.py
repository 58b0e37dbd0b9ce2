"""Files with a good checksum, whose content a kernel must not be given."""

import unittest.mock

import numpy as np
import pytest

from lpc_stream import ModelFileError, PairwiseClassifier, load, save
from lpc_stream.persistence import models
from tests.support import DUAL, TAGS, every_model, table, texts, train


def forge(model, path, change):
    state = model.__getstate__()
    change(state)
    with (
        unittest.mock.patch.object(type(model), "_state", return_value=state),
        unittest.mock.patch.object(models, "_check_opens"),
    ):
        save(model, path)
    return path


def tables_of(state):
    model = state["model"]
    return model["tables"], model["aggregator"], model["encoder"]["tables"]


@every_model
def test_a_table_of_any_other_shape_or_type_is_refused(task, learner, tmp_path):
    xs, ys = texts(40)
    model = train(task.estimator(learner), xs, task.targets(ys))
    changes = [
        lambda values: np.zeros((len(values) + 1, *values.shape[1:], 1), values.dtype),
        lambda values: np.zeros(values.shape, np.int16),
        lambda values: values[1:] if len(values) else None,
    ]
    for group, tables in enumerate(tables_of(model.__getstate__())):
        for name, values in tables.items():
            if isinstance(values, dict):
                values = np.zeros(values["shape"], np.float32)
            for change in changes:

                def replace(state, group=group, entry={name: change(values)}):  # noqa: B006, B008
                    tables_of(state)[group].update(entry)

                with pytest.raises(ModelFileError):
                    load(forge(model, tmp_path / "model", replace))


def put(name, index, value):
    return lambda state: state["model"]["tables"][name].__setitem__(index, value)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda s: s["model"]["labels"].extend(range(10, 9000)), "has the shape"),
        (lambda s: s["model"].update(former_names={"old": 5}), "list of labels"),
        (lambda s: s["model"].update(shard=(1, 2)), "one worker's part"),
        (lambda s: s["model"]["encoder"]["sparse_names"].append(("number", "new")), "the shape"),
        (lambda s: s["model"]["encoder"]["dense_names"].append(("number", 0)), "listed twice"),
        (lambda s: s["model"]["encoder"].update(dense_limit=-1), "more dense features"),
        (lambda s: s["model"].update(learner=("NeutralAROW", {})), "not one that the model can"),
        (lambda s: s["model"]["encoder"]["counted_keys"].append("new"), "counts has the shape"),
        (lambda s: s["model"]["encoder"]["numbering"].update(used=np.int32([-1])), "the shape"),
        (lambda s: s["others"].update(_engine=0), "would replace one of the model's"),
        (put("latest_mistakes", 0, 10**6), "latest_mistakes has an index out of range"),
        (put("mistakes", (3, 0), 10**6), "mistakes has an index out of range"),
        (put("mistakes", (3, 1), 3), "mistakes has an index out of range"),
        (put("examples.codes", 0, 0), "codes has an index out of range"),
        (put("examples.codes", 0, -99), "codes has an index out of range"),
        (put("examples.starts", 1, 10**6), "starts has an index out of range"),
        (put("examples.starts", 0, -1), "starts has an index out of range"),
    ],
)
def test_a_size_or_an_index_that_the_data_lacks_is_refused(change, reason, tmp_path):
    model = train(PairwiseClassifier(DUAL), *table(40))
    with pytest.raises(ModelFileError, match=reason):
        load(forge(model, tmp_path / "model", change))


def test_a_tagger_without_its_neutral_label_is_refused(tmp_path):
    model = train(TAGS.estimator(), [{"a": 1}], [{"tag"}])
    with pytest.raises(ModelFileError, match="list of labels"):
        load(forge(model, tmp_path / "model", lambda s: s["model"]["labels"].__setitem__(0, "x")))


def test_a_model_that_would_not_open_does_not_replace_a_file(tmp_path):
    model = train(PairwiseClassifier(DUAL), *table(40))
    save(model, path := tmp_path / "model")
    good = path.read_bytes()
    model._engine.model.state.latest_mistakes[0] = 10**6
    with pytest.raises(ModelFileError, match=r"left as it was.*latest_mistakes"):
        save(model, path)
    assert path.read_bytes() == good
