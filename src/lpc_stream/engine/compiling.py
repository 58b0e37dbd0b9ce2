"""All that gets compiled, and when.

An *entry point* is called from Python, and is specialised to a task and a learner. A *routine* is
called from a kernel by its address, and is the same for all. A `helper` is called from Python, and
is the same for all too. Each is compiled at its first use, or ahead by `precompile`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from lpc_stream.compiled.jit import compile_helpers, entry_point, parameter_classes, routine
from lpc_stream.encoding.dicts import reading
from lpc_stream.encoding.dicts.unfolding import unfold_dict
from lpc_stream.encoding.row import ROUTINES
from lpc_stream.encoding.scaling.scaler import scale_row
from lpc_stream.encoding.text.weighting import weigh_text
from lpc_stream.encoding.vocabulary.admission import admit_keys, admit_terms, count_terms
from lpc_stream.encoding.vocabulary.recurrence import note_terms
from lpc_stream.engine import kernels, steps
from lpc_stream.engine.batch.kernels import run_batch, score_batch
from lpc_stream.engine.candidates import choose_candidates
from lpc_stream.engine.probe import run_probe
from lpc_stream.engine.task import Task
from lpc_stream.learners.base import TAGS, Learner, LearnerState
from lpc_stream.learners.parts import credit
from lpc_stream.preferences.pairs import NOT, RANKING

Function = Callable[..., Any]


def _has_scores(task: Task) -> bool:
    return type(task).score is not Task.score


# Each with the tasks that use it.
ENTRY_POINTS: dict[Function, Callable[[Task], bool]] = {
    kernels.run_dict: lambda _: True,
    run_batch: lambda _: True,
    steps.weigh_ranked: lambda _: True,
    run_probe: lambda task: not task.why_opaque(),
    kernels.score_dict: lambda task: _has_scores(task) and task.kind != TAGS,
    score_batch: _has_scores,
    kernels.compare_dict: lambda task: RANKING in task.codec.kinds,
    steps.relate_ranked: lambda task: RANKING in task.codec.kinds,
    steps.iterate_ranked: lambda task: NOT in task.codec.kinds,
}
# By the input that first needs them. Each fills the field of `Routines` that has its name.
ROUTINES_FOR: dict[str, tuple[Function, ...]] = {
    "numbers": (reading.read_dict, scale_row),
    "strings": (
        reading.read_item,
        reading.read_terms,
        count_terms,
        admit_terms,
        note_terms,
        weigh_text,
    ),
    "records": (unfold_dict, reading.unfold),
    "new keys": (admit_keys,),
    "among": (choose_candidates,),
}


@functools.cache
def load_routines(kind: str) -> None:
    for function in ROUTINES_FOR[kind]:
        setattr(ROUTINES, function.__name__, routine(function))


class EntryPoints(dict[Function, Function]):
    """Maps a function to its compiled form for one model's classes, going by its annotations."""

    def __init__(self, state: LearnerState, task: type[Task]) -> None:
        self._classes: dict[type, type] = {LearnerState: state.compiled_as(), Task: task}
        self._guard = state.guard

    def __missing__(self, function: Function) -> Function:
        load_routines("numbers")
        classes = (self._classes.get(cls, cls) for cls in parameter_classes(function))
        self[function] = self._guard(entry_point(function, *classes))
        return self[function]


def compile_shared() -> None:
    for kind in ROUTINES_FOR:
        load_routines(kind)
    compile_helpers()


class Unit(NamedTuple):
    """The entry points of one learner for one task. It can be sent to another process."""

    learner: Learner
    task: type[Task]
    functions: list[Function]
    explains: bool = True

    def compile(self) -> None:
        entry_points = EntryPoints(state := self.learner._new_state(), self.task)
        for function in self.functions:
            entry_points[function]
        for scorer in state.structs() if self.explains else ():
            if hasattr(scorer, "write_credits"):
                credit.compiled_for(scorer)

    def for_common_calls(self) -> Unit:
        """Without explanations, importances and the relation of all pairs."""
        common = kernels.run_dict, run_batch, kernels.score_dict, score_batch
        functions = [each for each in self.functions if each in common]
        return self._replace(functions=functions, explains=False)


def units_of(learners: Iterable[Learner], task: Task) -> list[Unit]:
    functions = [function for function, is_used in ENTRY_POINTS.items() if is_used(task)]
    return [Unit(learner, type(task), functions) for learner in learners]
