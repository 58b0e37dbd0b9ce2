"""Models that earlier releases stored."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from river import compose

import lpc_stream
from lpc_stream import estimators, export, files, learners, load, save
from tests.support import allows_vanishing, releases
from tests.support.stored import (
    FOLDER,
    GROWN,
    KINDS,
    NUMBERS,
    READERS,
    TARGETS,
    TICKETS,
    YS,
    answers,
    answers_before_and_after,
    columns_by_arrival,
    opened,
    updated,
    write_tickets,
)

pytestmark = allows_vanishing
NAMES = sorted(path.stem for path in FOLDER.glob("*.lpc"))


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_opens_answers_as_it_did_and_goes_on(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    for model in (
        load(FOLDER / f"{name}.lpc"),
        pickle.loads((FOLDER / f"{name}.pickle").read_bytes()),
    ):
        np.testing.assert_allclose(answers(model, expected["xs"]), expected["answers"], atol=1e-4)
        if name in KINDS:
            model.learn_many(expected["xs"], KINDS[name][0].targets([9, 9, 9]))
            assert 9 in model.labels


@pytest.mark.parametrize("name", READERS)
def test_a_stored_model_answers_dicts_alike_and_can_be_saved_again(name, tmp_path):
    xs = json.loads((FOLDER / f"{name}.json").read_text())["xs"]
    model, ys = load(FOLDER / f"{name}.lpc"), READERS[name][0].targets(YS)
    save(model, tmp_path / "model")
    twin = load(tmp_path / "model")
    assert answers(twin, xs) == answers(model, xs)
    twin.learn_many(TICKETS, ys)
    for x, y in zip(TICKETS, ys, strict=True):
        model.learn_one(x, y)
    assert [model.predict_proba_one(x) for x in xs] == [twin.predict_proba_one(x) for x in xs]


def test_the_command_answers_with_a_model_that_it_stored(command, tmp_path):
    write_tickets(path := tmp_path / "tickets.csv")
    flags = "--model", FOLDER / "command.lpc", "--probabilities", "--output", "jsonl"
    status, output, _ = command("predict", path, *flags)
    found = [list(json.loads(line)["probabilities"].values()) for line in output.splitlines()]
    found = np.array(found)[:, columns_by_arrival(load(FOLDER / "command.lpc"))]
    expected = json.loads((FOLDER / "command.json").read_text())["answers"]
    assert status == 0
    np.testing.assert_allclose(found[:5], expected[:5], atol=1e-4)


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


from_an_older_river = pytest.mark.filterwarnings("ignore:Trying to unpickle .* from River version")


@from_an_older_river
def test_a_pickle_with_a_river_learner_opens():
    model, x, expected = unpickled("river-learner")
    assert model.predict_proba_one(x) == pytest.approx(expected, abs=1e-4)


@from_an_older_river
def test_the_steps_of_a_pickled_pipeline_open_whole():
    """River 0.28 cannot run a pipeline that 0.27 pickled, so the changelog says to rebuild it."""
    old, x, expected = unpickled("pipeline")
    pipeline = compose.Pipeline(*vars(old)["steps"].items())
    assert pipeline.predict_proba_one(x) == pytest.approx(expected, abs=1e-4)


def test_a_pickled_prediction_of_tags_opens():
    tagger, x, prediction = unpickled("tag-prediction")
    assert tagger.predict_one(x) == prediction
    assert prediction["unseen"] is False


def test_a_model_that_learned_a_files_examples_still_reads_them(tmp_path):
    model, xs, expected = unpickled("examples")
    write_tickets(path := tmp_path / "tickets.csv")
    xs += [next(files.read(path, ignore="id", raw=raw))[0] for raw in (False, True)]
    for x in xs:
        assert model.predict_proba_one(x) == pytest.approx(expected, abs=1e-4)


def brier(model, found, targets):
    """Of probabilities in the order of `answers`."""
    labels = [model.labels[at] for at in columns_by_arrival(model)]
    targets = [y if isinstance(y, set) else {y} for y in targets]
    truth = np.array([[label in y for label in labels] for y in targets])
    return np.square(found - truth).sum(axis=1).mean()


def assert_goes_on_no_worse(model, found, former, targets):
    """Than it did under the rules of the release that stored it."""
    if np.ndim(former) == 2 and isinstance(targets[0], int | set):
        assert brier(model, found, targets) < brier(model, former, targets) + 0.02
    elif np.issubdtype(np.asarray(former).dtype, np.floating) and np.ndim(former) == 1:
        assert np.corrcoef(found, former)[0, 1] > 0.95
    else:
        assert np.mean(np.isclose(found, former, atol=0.1)) > 0.9


@pytest.mark.parametrize("name", GROWN)
def test_a_grown_model_answers_as_it_did_and_goes_on_no_worse(name):
    found = answers_before_and_after(name, model := opened(FOLDER / f"{name}.lpc.gz"))
    expected, (task, _, stream) = np.load(FOLDER / f"{name}.npy"), GROWN[name]
    np.testing.assert_allclose(found[0], expected[0], atol=1e-3)
    assert_goes_on_no_worse(model, found[1], expected[1], task.targets(stream()[1])[500:])


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("format-*/*.zip")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_releases_file_pickle_and_export_open_whole_answer_alike_and_go_on(path):
    kind, asked = releases.RELEASED[path.stem], releases.ROWS + releases.ASKED
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    expected = json.loads(contents.pop("answers.json"))
    for name, content in contents.items():
        model, write = releases.opened(name, content), export if name == "export.lpc" else save
        assert model._get_params() == kind.new()._get_params()
        for each in (model, releases.opened("again", releases.content_of(write, model))):
            np.testing.assert_allclose(releases.answers_of(each, kind), expected[name], atol=1e-4)
        if write is save:
            found = releases.answers_of(releases.teach(model, kind, slice(asked, None)), kind)
            assert_goes_on_no_worse(model, found, expected["later"], kind.ys[releases.ROWS : asked])


def test_every_kind_has_a_model_of_format_3():
    assert {path.stem for path in FOLDER.glob("format-3/*.zip")} >= {*KINDS} - {"rated-luce-ranker"}


def test_pickled_targets_metrics_and_learners_open():
    assert unpickled("targets") == TARGETS
    for metric, value, later in unpickled("metrics"):
        assert (metric.get(), updated(metric).get()) == pytest.approx((value, later))
    for name, learner in unpickled("chosen-learners").items():
        assert opened(FOLDER / name).chosen_learner == learner


@pytest.mark.filterwarnings("ignore:.*(valid feature names|unpickle estimator)")
def test_a_pickled_wrapper_keeps_its_columns():
    frame = pd.DataFrame(NUMBERS).set_axis(["b", "a"], axis=1)
    for wrapper, classes, expected in unpickled("sklearn"):
        assert wrapper.classes_.tolist() == classes
        for X in (frame, frame.to_numpy()):
            np.testing.assert_allclose(wrapper.predict_proba(X), expected, atol=1e-4)


def test_every_estimator_and_learner_has_a_stored_model():
    models = [load(FOLDER / f"{name}.lpc") for name in NAMES]
    stored = {type(each).__name__ for model in models for each in (model, model.chosen_learner)}
    assert {*estimators.__all__, *learners.__all__} <= stored
    assert set(estimators.__all__) <= set(lpc_stream.__all__)
