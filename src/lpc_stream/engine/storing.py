"""A model as plain data, and back."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from lpc_stream.encoding.batch.frames import check_distinct
from lpc_stream.encoding.batch.header import Header
from lpc_stream.encoding.text.rules import SPLITTINGS
from lpc_stream.encoding.vocabulary.flattener import Flattener
from lpc_stream.encoding.vocabulary.storing import export_encoder, restore_encoder
from lpc_stream.engine.model import Model
from lpc_stream.engine.selection.warm_up import WARM_UP_EXAMPLES
from lpc_stream.engine.stored_tables import read_tables, stored_tables
from lpc_stream.settings import check_choice, check_count

FORMAT_VERSION = 4


def newer_format(version: int) -> str:
    return (
        f"it has format {version}, and this version of lpc-stream reads up to {FORMAT_VERSION}; "
        "upgrade lpc-stream"
    )


def export(
    model: Model, for_predicting: bool = False, public: Iterable[Hashable] = ()
) -> dict[str, Any]:
    """Plain containers and arrays, and the user's own names. No `public` key is sealed."""
    is_export = for_predicting or model.is_exported
    task_tables = model.task.export_tables(model.shape)
    # River's models know their features by name.
    readable = {*public, *(model.header.names or ())} if model.state.is_compiled else None
    learned = {
        **model.labels.export(),
        "forgotten_rows": model.forgotten_rows,
        "encoder": export_encoder(model.encoder, is_export, readable),
        "learner": model.learner._description(),
        "tables": stored_tables(model, is_export),
        "aggregator": model.task.slimmed(task_tables) if is_export else task_tables,
    }
    if is_export:
        learned["is_exported"] = True
    if model.shard[1] > 1:
        learned["shard"] = model.shard
    columns = {"tags": list(model.labels.columns), **model.header._asdict()}
    return {"model": learned, "warm_up": bool(model.warm_up) and not is_export, "columns": columns}


def restore(model: Model, whole: dict[str, Any]) -> None:
    tables = check(model, whole)
    model.state.set_labels(len(model.labels.names))
    model.capacity = model.shape
    model.reserve()
    model.state.import_tables(tables)
    model.task.import_tables(whole["model"]["aggregator"])
    model.task.follow_labels(model.labels)


def check(model: Model, whole: dict[str, Any]) -> dict[str, Any]:
    """The start of `restore`: all that a kernel will trust. Gives the learner's tables."""
    stored, setup = whole["model"], model.setup
    model.task = task = setup.new_task()
    model.labels = labels = task.first_labels().restored(stored, whole["columns"]["tags"])
    if labels.merged and task.fixed_names:
        raise ValueError("the list of labels is not one that this estimator can have")
    task.check_labels(labels.names[len(task.hidden_labels) :])
    check_choice("the splitting", splitting := stored["encoder"]["splitting"], *SPLITTINGS)
    names, categorical = (whole["columns"][part] for part in Header._fields)
    model.header = Header(names and tuple(check_distinct(names)), tuple(categorical))
    model.flattener = Flattener(setup.features, splitting).with_categorical(categorical)
    model.encoder = restore_encoder(model.flattener, stored["encoder"])
    check_count("forgotten_rows", stored["forgotten_rows"], least=0)
    model.forgotten_rows = stored["forgotten_rows"]
    if not (learner := setup.learner_like(stored["learner"])):
        raise ValueError(f"the learner {stored['learner']} is not one that the model can have")
    # A worker's part of a model says which shard it is.
    shard, shards = model.shard = stored.get("shard", (0, 1))
    check_count("the shard", shard, least=0, most=shards - 1)
    model.adopt(learner, learner._new_state())
    tables, model.is_exported = read_tables(stored["tables"]), bool(stored.get("is_exported"))
    if model.is_exported:
        model.state.mark_exported()
        tables = model.state.completed(tables, model.shape)
    model.state.check_tables(tables, model.state.held_shape(model.shape))
    task.check_tables(stored["aggregator"], model.shape)
    model.warm_up = None
    if whole["warm_up"] and model.rows < WARM_UP_EXAMPLES and not model.is_exported:
        model.resume_warm_up(None)
    return tables
