"""All that is known of earlier releases' models. It runs once, as a model is opened.

The model then gives the answers that it gave, and learns by today's rules.
"""

from __future__ import annotations

import sys
from typing import Any

from lpc_stream.engine.storing import FORMAT_VERSION
from lpc_stream.estimators.base.stored import StoredEstimator
from lpc_stream.estimators.tagger import answers
from lpc_stream.persistence.migrations.defaults import adopt_former_default
from lpc_stream.persistence.migrations.formats import in_todays_layout
from lpc_stream.persistence.migrations.tables import with_todays_tables


def migrated(estimator: StoredEstimator, state: dict[str, Any]) -> dict[str, Any]:
    """Today's form of a stored state, for an untrained estimator with the stored arguments."""
    adopt_former_default(estimator, state["model"]["learner"])
    if state["format"] == FORMAT_VERSION:
        return state
    state = in_todays_layout(state)
    return state | {"model": with_todays_tables(state["model"], estimator._engine.model.setup)}


# Pickle calls an estimator directly, and estimators cannot import this layer.
StoredEstimator._migrated = migrated  # type: ignore[method-assign, assignment]
# Pickles of a `TagPrediction` name the module that it had up to format 3.
sys.modules["lpc_stream.estimators.tag_prediction"] = answers
