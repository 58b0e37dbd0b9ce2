"""Columns are matched by name, or by place, or refused."""

import pickle

import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import feature_extraction
from scipy import sparse

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier
from tests.support import allows_vanishing, as_matrix, learned, snapshot, table, train

pytestmark = allows_vanishing
XS, YS = table()
X = as_matrix(XS)
FRAME = pd.DataFrame(X, columns=list("fedcba"))
RECORDS, SERIES = FRAME.to_dict("records"), [row for _, row in FRAME.iterrows()]


def taught(X, y=YS, **arguments):
    model = PairwiseClassifier(**arguments)
    model.learn_many(X, y)
    return model


def probabilities(model, X):
    return np.asarray(model.predict_proba_many(X)).tolist()


UNNAMED = {"array": X, "lists": X.tolist(), "sparse": sparse.csr_array(X), "frame": pd.DataFrame(X)}
NAMED = {"pandas": FRAME, "polars": pl.from_pandas(FRAME), "series": SERIES}


@pytest.mark.parametrize("unnamed", UNNAMED)
@pytest.mark.parametrize("named", NAMED)
@pytest.mark.parametrize("step", [1, -1], ids=["names first", "places first"])
def test_columns_are_matched_by_place_if_one_side_has_no_names(named, unnamed, step):
    first, second = (NAMED[named], UNNAMED[unnamed])[::step]
    model = pickle.loads(pickle.dumps(taught(first)))
    assert probabilities(model, second) == probabilities(model, first)
    twin = taught(first)
    probabilities(twin, first)
    model.learn_many(second, YS)
    twin.learn_many(first, YS)
    assert learned(model) == learned(twin)


def test_one_row_is_matched_by_place_too():
    frame = FRAME.assign(colour=["red", "blue"] * 200)
    named, numbered = taught(frame), taught(X)
    for _ in range(2):
        row, record = frame.to_numpy()[0], frame.to_dict("records")[0]
        assert named.explain_one(row) == named.explain_one(record)
        assert named.predict_proba_one(row) == named.predict_proba_one(record)
        assert numbered.predict_proba_one(SERIES[0]) == numbered.predict_proba_one(X[0])
    assert snapshot(train(taught(FRAME), X, YS)) == snapshot(train(taught(FRAME), RECORDS, YS))


def test_series_with_different_keys_are_read_as_dicts():
    series = [row[row != 0] for row in SERIES]
    assert snapshot(taught(series)) == snapshot(taught(RECORDS))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (FRAME, X[:, 1:], "5 columns without names, but the model has learned 6 columns"),
        (RECORDS, X, "the model has learned dicts"),
        (FRAME, FRAME.rename(columns=str.upper), "none of the model's features.*rename"),
        (RECORDS, FRAME.rename(columns=str.upper), "none of the model's features.*rename"),
        (RECORDS, [{"A": 1.0}] * 400, "none of the model's features.*rename"),
        (X, FRAME.iloc[:, 1:], "pass an array or a frame of 6 columns"),
        (X, RECORDS, "pass an array or a frame of 6 columns"),
    ],
)
def test_a_batch_with_none_of_the_models_columns_is_refused(first, second, message):
    model = taught(first)
    before = snapshot(model)
    with pytest.raises(ValueError, match=message):
        model.predict_many(second)
    with pytest.raises(ValueError, match=message):
        model.learn_many(second, YS)
    assert snapshot(model) == before


@pytest.mark.parametrize(("first", "x"), [(X, RECORDS[0]), (FRAME, {"A": "x"}), (RECORDS, X[0])])
def test_so_is_one_example_also_once_calls_skip_the_lock(first, x):
    model, good = taught(first), XS[0] if first is X else RECORDS[0]
    for call in (model.predict_one, model.predict_proba_one, lambda x: model.learn_one(x, 0)):
        for _ in range(3):
            call(good)
        with pytest.raises(ValueError, match="the model"):
            call(x)


def test_frames_that_disagree_on_the_order_leave_no_places():
    model = taught(FRAME)
    model.learn_many(FRAME[["e", "b"]], YS)
    assert probabilities(model, X) == probabilities(model, FRAME)
    model.learn_many(FRAME.iloc[:, ::-1], YS)
    with pytest.raises(ValueError, match="frames in different orders"):
        pickle.loads(pickle.dumps(model)).predict_many(X)


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_a_bag_of_words_may_have_only_new_ones(series):
    texts = [f"w{n} w{n + 1} class{n % 2}" for n in range(100)]
    pipeline = feature_extraction.BagOfWords() | PairwiseClassifier()
    pipeline.learn_many(series(texts), series([0, 1] * 50))
    assert pipeline.predict_one("never seen") in (0, 1)
    pipeline.learn_many(series(["never seen"]), series([2]))
    assert list(pipeline.predict_many(series(["never seen"]))) == [2]


@pytest.mark.parametrize("role", ["ignore", "text", "categorical"])
@pytest.mark.parametrize("name", ["a", 6, -1])
def test_features_may_name_only_what_unnamed_input_can_have(role, name):
    model = PairwiseClassifier(features=Features(**{role: [name]}))
    for unnamed in UNNAMED.values():
        with pytest.raises(ValueError, match=f"Features names {name!r}"):
            model.learn_many(unnamed, YS)
    with pytest.raises(ValueError, match=f"Features names {name!r}"):
        model.learn_one(X[0], 0)
    assert model.labels == []


@pytest.mark.parametrize("index", [None, "row"])
def test_the_index_of_a_pandas_frame_is_no_feature_and_no_tag(index):
    frame = FRAME.set_axis(pd.Index(np.argsort(YS), name=index))
    arrow = pa.Table.from_pandas(frame)
    for other in [arrow, arrow.to_batches()[0], *[pl.from_arrow(arrow)] * (index is None)]:
        assert snapshot(taught(other)) == snapshot(taught(frame))
    tagger = PairwiseMultiLabelClassifier()
    tagger.learn_many(arrow, pa.Table.from_pandas(frame > 0))
    assert tagger.labels == list(frame)


@pytest.mark.parametrize("frame", [FRAME, NAMED["polars"], pa.Table.from_pandas(FRAME)])
def test_a_narwhals_frame_is_the_frame_that_it_wraps(frame):
    model = taught(wrapped := narwhals.from_native(frame))
    assert snapshot(model) == snapshot(taught(frame))
    for method in (model.predict_many, model.predict_proba_many):
        assert method(wrapped).equals(method(frame))


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_integers_of_128_bits_are_numbers(dtype):
    counts = pl.DataFrame({"n": range(len(YS))})
    assert learned(taught(counts.cast(dtype))) == learned(taught(counts))


def test_an_index_that_features_names_is_read():
    arrow = pa.Table.from_pandas(pd.DataFrame({"one": 1.0}, pd.Index(YS, name="row")))
    model = taught(arrow, features=Features(categorical=["row"]))
    assert model.predict_many(arrow).to_pylist() == YS


CODES = pd.DataFrame({"zip": [100, 200, 300, None] * 100})
CATEGORICAL = {
    "pandas": CODES.astype("category"),
    "pandas, strings": CODES.astype("Int64").astype("string").astype("category"),
    "arrow": pa.Table.from_pandas(CODES.astype("category")),
    "arrow in pandas": pa.Table.from_pandas(CODES.astype("category")).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "polars": pl.DataFrame({"zip": ["100", "200", "300", None] * 100}).cast(pl.Categorical),
    "enum": pl.DataFrame({"zip": ["100", "200", "300", None] * 100}).cast(
        pl.Enum(["300", "200", "100"])
    ),
}


@pytest.mark.parametrize("kind", CATEGORICAL)
def test_a_categorical_dtype_of_numbers_holds_categories_in_every_later_container(kind):
    ys = ["out", "in", "out", "none"] * 100
    model = taught(CATEGORICAL[kind], ys)
    declared = taught(CODES, ys, features=Features(categorical=["zip"]))
    assert learned(model)["model"] == learned(declared)["model"]
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert [each.predict_one({"zip": code}) for code in (100, 200.0, "300")] == ys[:3]
        assert (
            each.predict_many(CODES).tolist() == each.predict_many(CODES.to_numpy()).tolist() == ys
        )


def test_a_column_that_was_learned_as_numbers_stays_so():
    model = taught(CODES, [0, 1, 1, 0] * 100)
    assert probabilities(model, CATEGORICAL["pandas"]) == probabilities(model, CODES)


@pytest.mark.filterwarnings("ignore:.*max_memory")
def test_a_refused_frame_leaves_no_columns():
    model = PairwiseClassifier(max_memory=1000)
    with pytest.raises(ValueError, match="does not fit"):
        model.learn_many(CATEGORICAL["pandas"], YS)
    assert snapshot(model) == snapshot(model.clone())


@pytest.mark.parametrize("other", [X[:, 1:], np.column_stack([np.arange(400), X])])
def test_an_array_of_another_width_is_refused(other):
    with pytest.raises(ValueError, match="columns, but the model has learned 6"):
        taught(X).predict_many(other)


def test_a_model_of_arrays_takes_up_the_names_of_the_first_frame_that_it_learns():
    model, backwards = taught(X), FRAME.iloc[:, ::-1]
    model.learn_many(FRAME, YS)
    model.learn_many(backwards, YS)
    model = pickle.loads(pickle.dumps(model))
    expected = probabilities(taught(np.tile(X, (3, 1)), YS * 3), X)
    assert probabilities(model, backwards) == probabilities(model, X) == expected


def test_a_new_category_among_one_hot_columns_is_no_error():
    model = taught(pd.get_dummies(pd.Series(YS).astype(str)))
    assert model.predict_one({"new": 1}) in YS


@pytest.mark.parametrize(("name", "prefix"), [("a", "remainder__"), (5, "")])
def test_a_declared_name_that_a_frame_has_in_disguise_is_refused(name, prefix):
    with pytest.raises(ValueError, match=f"Features names {name!r}"):
        taught(
            FRAME.add_prefix(prefix), features=Features(ignore=[name], categorical=[prefix + "b"])
        )
