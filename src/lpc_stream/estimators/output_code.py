"""Classification over a ternary output code."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Literal

from lpc_stream.aggregation.decoding import Decoder
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels
from lpc_stream.engine.engine import Among
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import NO_LABEL, Workspace
from lpc_stream.estimators.base.classifying import Classifier
from lpc_stream.estimators.base.labelled import Example
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.families import untied_family
from lpc_stream.preferences.output_codes import OutputCode
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.settings import check_choice

_NO_PROBABILITIES = "output codes give no probabilities; use PairwiseClassifier for those"


@struct
class CodeTask(Task):
    decoder: Decoder
    hidden: int

    fixed_names: ClassVar = "code"

    def __init__(self, code: OutputCode, **rules: bool) -> None:
        super().__init__(hidden=len(code.hidden_labels), **rules)
        self._code, self.hidden_labels = code, code.hidden_labels

    def check_labels(self, new: Sequence[Hashable]) -> None:
        for label in new:
            self._code.check(label)

    def follow_labels(self, labels: Labels) -> None:
        super().follow_labels(labels)
        self.decoder = Decoder(*self._code.matrix(labels.names))

    def why_opaque(self) -> str:
        return "output codes give no log-odds, and so no importances; use PairwiseClassifier"

    def pairs_between(self, winner: int, loser: int) -> list[tuple[int, int]]:
        ours, theirs = self.decoder.signs_of(winner), self.decoder.signs_of(loser)
        opposed = [(at, sign) for at, sign in ours.items() if theirs.get(at) == -sign]
        return [tuple(self.decoder.sides[at].tolist()[::sign]) for at, sign in opposed]

    @method
    def rounds(self, target: Array, labels: int) -> int:
        starts = self.decoder.row_starts
        return 1 + (starts[target[0] + 1] - starts[target[0]]) // labels

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        """In each column where the class has a sign, that side wins: k columns a round."""
        decoder, label = self.decoder, target[0]
        start, stop = decoder.row_starts[label] + turn * labels, decoder.row_starts[label + 1]
        preferences.size = 0
        for entry in range(start, min(start + labels, stop)):
            column, is_minus = decoder.row_columns[entry], int(decoder.row_signs[entry] < 0)
            preferences.add(decoder.sides[column, is_minus], decoder.sides[column, 1 - is_minus])
        # The columns that a new label would bring learn too, as the template's.
        if start + labels > stop and self.hidden < 2:
            preferences.add(0 if self.hidden else label, labels)

    @method
    def rank(self, learner: LearnerState, workspace: Workspace, top: int) -> None:
        tournament, decoder = workspace.tournament, self.decoder
        is_asked = workspace.relation.losses
        decoder.begin(tournament, is_asked, self.hidden)
        for column in range(len(decoder.sides) * self.asks_all):
            decoder.ask(tournament, self, learner, workspace.row, is_asked, column)
        for place in range(min(top, tournament.size)):
            tournament.ranking[place] = NO_LABEL
            if place < tournament.size - self.hidden:
                tournament.ranking[place] = decoder.draw(
                    tournament, self, learner, workspace.row, is_asked
                )

    @method
    def needs_relation(self, learner: LearnerState, scoring: bool) -> bool:
        return True


class OutputCodeClassifier(Classifier):
    """Each label has a row of −1, 0 and +1, each column a binary model. The nearest row wins.

    Parameters
    ----------
    code
        `"all-pairs"`, `"one-against-rest"`, `"random"`, or `{label: row}`.
    columns, seed
        The length of a random code, and its seed.
    voting
        `"binary"` gives Hamming's distance. `"weighted"` uses each column's probability.
    search
        `"qweighted"` asks only the columns that it must. `"all"` gives the same answers.
    learner, features, max_memory, max_labels
        As for `PairwiseClassifier`, but weights cannot be tied.

    References
    ----------
    - Allwein, Schapire and Singer (2000). Reducing multiclass to binary. JMLR 1, 113-141.

    Examples
    --------
    >>> from lpc_stream import OutputCodeClassifier
    >>> model = OutputCodeClassifier({"cat": [1, 1], "dog": [1, -1], "hen": [-1, 0]})
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_one({"legs": 4, "kg": 6})
    'cat'
    """

    def __init__(
        self,
        code: Literal["all-pairs", "one-against-rest", "random"]
        | Mapping[Any, Sequence[int]] = "random",
        *,
        columns: int = 45,
        seed: int = 0,
        voting: Literal["binary", "weighted"] = "weighted",
        search: Literal["qweighted", "all"] = "qweighted",
        learner: Learner | None = None,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 1000,
    ) -> None:
        check_choice("voting", voting, "binary", "weighted")
        check_choice("search", search, "qweighted", "all")
        if isinstance(learner, AROW) and learner.covariance in ("tied", "auto"):
            raise ValueError(
                f"learner is {learner}, but columns cannot share weights; use 'diagonal'"
            )
        built = OutputCode(code, columns, seed)

        def new_task() -> CodeTask:
            return CodeTask(built, weighted=voting == "weighted", asks_all=search == "all")

        super().__init__(new_task, learner, features, max_memory, max_labels, untied_family(AROW))
        self.code = copy.deepcopy(code)
        self.columns = columns
        self.seed = seed
        self.voting = voting
        self.search = search
        self.learner = learner

    def predict_proba_one(self, x: Example, among: Among = None) -> Any:  # type: ignore[override]
        """Not available: output codes give no probabilities.

        Parameters
        ----------
        x, among
            Not used.

        Raises
        ------
        NotImplementedError
            Always. Use `PairwiseClassifier` for probabilities.
        """
        raise NotImplementedError(_NO_PROBABILITIES)

    def predict_proba_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Not available: output codes give no probabilities.

        Parameters
        ----------
        X, among, n_jobs
            Not used.

        Raises
        ------
        NotImplementedError
            Always. Use `PairwiseClassifier` for probabilities.
        """
        raise NotImplementedError(_NO_PROBABILITIES)
