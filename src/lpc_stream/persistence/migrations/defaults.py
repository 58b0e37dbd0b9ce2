"""The default learners and blends of earlier formats, which their models keep."""

from __future__ import annotations

from typing import Any

from lpc_stream import estimators
from lpc_stream.engine.engine import Engine
from lpc_stream.estimators.object_ranker.differences import DifferenceTask
from lpc_stream.learners.blend import Blend, blend_family
from lpc_stream.learners.families import Family, arow_family, untied_family
from lpc_stream.learners.logistic import Logistic
from lpc_stream.learners.plackett_luce import PlackettLuce

# Up to format 3, `Blend()` had a member for each of these rates of forgetting.
_RATES = 1e-3, 1e-1


def adopt_former_default(estimator: Any, description: tuple[str, dict[str, Any]]) -> None:
    """If the stored learner is none of today's defaults, set the estimator up for the former."""
    setup = estimator._engine.model.setup
    if setup.learner_like(description):
        return
    if default := setup.family.unblended:
        former = setup._replace(family=blend_family(default, _RATES))
        if former.learner_like(description):
            estimator._engine = Engine(former)
            return
    if not (family := _former_family(estimator)):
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
    return blend_family(family, _RATES) if estimator.learner == Blend() else None
