"""What kind of model a River pipeline is."""

from typing import Any


def last_step(model: Any) -> Any:
    """The estimator that makes a model's predictions: the model itself, unless it is a pipeline."""
    # River's own mark of a pipeline. Importing its class would slow every start.
    while hasattr(model, "_last_step"):
        model = model._last_step
    return model
