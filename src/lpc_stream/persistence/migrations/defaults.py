"""The default learners of formats 1 and 2, which their models keep in every later format."""

from __future__ import annotations

from typing import Any

from lpc_stream import estimators
from lpc_stream.engine.engine import Engine
from lpc_stream.estimators.object_ranker.differences import DifferenceTask
from lpc_stream.learners.blend import Blend, blend_family
from lpc_stream.learners.families import Family, arow_family, untied_family
from lpc_stream.learners.logistic import Logistic
from lpc_stream.learners.plackett_luce import PlackettLuce


def adopt_former_default(estimator: Any, description: tuple[str, dict[str, Any]]) -> None:
    """If the stored learner is none of today's defaults, set the estimator up for the former."""
    setup = estimator._engine.model.setup
    if setup.learner_like(description) or not (family := _former_family(estimator)):
        return
    if isinstance(estimator, estimators.ObjectRanker):
        setup = setup._replace(new_task=DifferenceTask)
    estimator._engine = Engine(setup._replace(family=family))


def _former_family(estimator: Any) -> Family | None:
    match estimator:
        case estimators.PlackettLuceRanker():
            return untied_family(PlackettLuce, regularization=estimator.regularization)
        case estimators.OrdinalClassifier() | estimators.MultipartiteRanker():
            family = untied_family(Logistic)
        case (
            estimators.PairwiseClassifier()
            | estimators.HierarchicalClassifier()
            | estimators.PairwiseLabelRanker()
            | estimators.ObjectRanker()
        ):
            family = arow_family()
        case _:
            return None
    if estimator.learner is None:
        return family
    return blend_family(family) if estimator.learner == Blend() else None
