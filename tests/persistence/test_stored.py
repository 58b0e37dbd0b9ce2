"""Models that earlier releases stored."""

import json
import pickle

import numpy as np
import pytest

import lpc_stream
from lpc_stream import estimators, learners, load
from tests.persistence.store import FOLDER, KINDS, answers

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


def test_a_pickled_pipeline_opens():
    pipeline, x, expected = pickle.loads((FOLDER / "pipeline.pickle").read_bytes())
    assert pipeline.predict_proba_one(x) == pytest.approx(expected, abs=1e-4)


def test_every_estimator_and_learner_has_a_stored_model():
    models = [load(FOLDER / f"{name}.lpc") for name in NAMES]
    stored = {type(each).__name__ for model in models for each in (model, model.chosen_learner)}
    assert {*estimators.__all__, *learners.__all__} <= stored
    assert set(estimators.__all__) <= set(lpc_stream.__all__)
