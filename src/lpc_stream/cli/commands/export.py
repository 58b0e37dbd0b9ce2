"""`lpc-stream export`: a smaller copy of a model, for predicting only."""

from __future__ import annotations

import argparse

from lpc_stream.cli import output
from lpc_stream.persistence import export, load


def run(flags: argparse.Namespace) -> None:
    output.check_folder(flags.copy)
    model = load(flags.model)
    output.check_not_model(flags.copy, flags.model)
    try:
        export(model, flags.copy)
    except TypeError:
        raise ValueError(f"{flags.model} holds the settings {model}, and no model") from None
    sizes = {"bytes": flags.copy.stat().st_size, "bytes before": flags.model.stat().st_size}
    output.print_fields({"model": flags.copy, **sizes})
