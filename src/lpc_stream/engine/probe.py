"""Asking a model about made-up rows, and about each with one column changed."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import run
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import WORD
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import LearnerState

# The columns of `jobs`: the row, the span of groups that it loses, and the entries that it gains.
ROW, _LOST, _KEPT, _FIRST, _LAST = range(5)


@struct
class Probe(Struct):
    # Entries. The first ones are the rows'.
    starts: Array = array(np.int64)
    codes: Array = array(np.int64)
    groups: Array = array(np.int64)
    values: Array = array(np.float64)
    # For each row, the label that the others are set against; negative until its first job.
    references: Array = array(np.int64)
    jobs: Array = array(np.int64, 2)
    strengths: Array = array(np.float64, 2)


def run_probe(
    encoder: Encoder, learner: LearnerState, task: Task, workspace: Workspace, probe: Probe
) -> None:
    """It changes nothing in the model, and serves no answer."""
    row, kinds = workspace.row, encoder.scaler.term_kinds
    for index, job in enumerate(probe.jobs):
        row.clear(encoder.dense_size, encoder.absent)
        for entry in range(probe.starts[job[ROW]], probe.starts[job[ROW] + 1]):
            if not job[_LOST] <= probe.groups[entry] < job[_KEPT]:
                row.put(probe.codes[entry], probe.values[entry])
        for entry in range(job[_FIRST], job[_LAST]):
            row.put(probe.codes[entry], probe.values[entry])
        row.sort()
        row.merge(False)
        row.words, row.is_corrected = 0, False
        for slot in row.slots[: row.sparse_size]:
            row.has_text |= kinds[slot] != 0
            row.words += kinds[slot] == WORD
        run(row.routines.scale_row, (encoder.scaler, row, 0))
        learner.prepare(row)
        reference, strengths = probe.references[job[ROW]], probe.strengths[index]
        probe.references[job[ROW]] = task.write_strengths(learner, workspace, reference, strengths)
