"""A classifier and a ranker on the Plackett-Luce likelihood."""

from __future__ import annotations

import functools
import math
from typing import Any, ClassVar, Literal

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels
from lpc_stream.engine.codecs import RankingCodec
from lpc_stream.engine.engine import Among
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.base.classifying import Classifier
from lpc_stream.estimators.base.labelled import Example, Probabilistic
from lpc_stream.estimators.base.ranking import Ranker
from lpc_stream.estimators.base.stored import locked
from lpc_stream.estimators.ranker import RankingTask
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.families import Family, untied_family
from lpc_stream.learners.plackett_luce import PlackettLuce
from lpc_stream.learners.ratings import rated_family
from lpc_stream.preferences.classes import prefer_class
from lpc_stream.preferences.pairs import PAIRS, RANKING, TOP_K, PreferencePairs
from lpc_stream.preferences.targets import Preferences, Target, known_ranking, read_ranking
from lpc_stream.settings import check_choice, check_count, check_positive


@struct
class StrengthTask(Task):
    @method
    def rounds(self, target: Array, labels: int) -> int:
        return 1

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        prefer_class(preferences, target[0], labels)

    @method
    def rank(self, learner: LearnerState, workspace: Workspace, top: int) -> None:
        workspace.tournament.sort(learner, workspace.row, top)

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        workspace.coupling.softmax(workspace.tournament, learner, workspace.row)
        self.settle_probabilities(workspace, True)


@struct
class ListCodec(RankingCodec):
    kinds: ClassVar = (RANKING, TOP_K)

    @staticmethod
    def read_target(y: Any) -> Target:
        target = read_ranking(y)
        if target.kind == PAIRS:
            raise ValueError(
                "the Plackett-Luce model has no single preferences; pass a list or TopK, or use "
                "PairwiseLabelRanker"
            )
        return target

    @staticmethod
    def quick_target(labels: Labels, y: Any) -> Any:
        return None if type(y) is Preferences else known_ranking(labels, y)


@struct
class StrengthRankingTask(StrengthTask):
    codec: ListCodec
    has_draws: bool
    answer_size, rounds, prefer = RankingTask.answer_size, RankingTask.rounds, RankingTask.prefer


def _family(regularization: float) -> Family:
    check_positive("regularization", regularization)
    return untied_family(PlackettLuce, regularization=regularization)


class PlackettLuceClassifier(Classifier):
    """PELARA: each label has the strength exp(u·x), and its share of them is its probability.

    It keeps k models where `PairwiseClassifier` keeps k²/2, so its probabilities are quicker.

    Parameters
    ----------
    regularization
        The strength of the L2 penalty: the inverse of the variance that weights have at first.
    features, max_memory, max_labels
        As for `PairwiseClassifier`.

    References
    ----------
    - Cheng and Hüllermeier. Probability Estimation for Multi-Class Classification based on Label
      Ranking.

    Examples
    --------
    >>> from lpc_stream import PlackettLuceClassifier
    >>> model = PlackettLuceClassifier()
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_proba_one({"legs": 4, "kg": 28})["dog"] > 0.5
    True
    """

    def __init__(
        self,
        *,
        regularization: float = 0.1,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        family = _family(regularization)
        super().__init__(StrengthTask, None, features, max_memory, max_labels, family)
        self.regularization = regularization


class PlackettLuceRanker(Ranker, Probabilistic):
    """A distribution over rankings: each place goes to an unplaced label, by its strength exp(u·x).

    A target is a list of any of the labels, best first, in which a set is a tie; or `TopK`.
    `predict_one` gives the most probable ranking.

    Parameters
    ----------
    regularization, features, max_memory, max_labels
        As for `PlackettLuceClassifier`.
    ties
        As for `PairwiseLabelRanker`.

    References
    ----------
    - Cheng and Hüllermeier. Probability Estimation for Multi-Class Classification based on Label
      Ranking.

    Examples
    --------
    >>> from lpc_stream import PlackettLuceRanker, TopK
    >>> model = PlackettLuceRanker()
    >>> for _ in range(20):
    ...     model.learn_one({"heat": 30}, ["ice", "juice", "tea"])
    ...     model.learn_one({"heat": 5}, TopK(["tea"]))
    >>> model.predict_one({"heat": 28})
    ['ice', 'juice', 'tea']
    >>> model.ranking_proba_one({"heat": 28}, ["ice", "tea"]) > 0.99
    True
    """

    def __init__(
        self,
        *,
        regularization: float = 0.1,
        ties: Literal["ignore", "draw"] = "ignore",
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("ties", ties, "ignore", "draw")
        new_task = functools.partial(StrengthRankingTask, has_draws=ties == "draw")
        family = rated_family(_family(regularization))
        super().__init__(new_task, None, features, max_memory, max_labels, family)
        self.regularization = regularization
        self.ties = ties

    def ranking_proba_one(self, x: Example, ranking: Any, among: Among = None) -> float:
        """Predict the probability of a ranking.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        ranking
            A list of any of the labels that take part, best first, or `TopK`.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        float
            The probability that these labels come in this order, and with `TopK`, first.
        """
        target, logits = ListCodec.read_target(ranking), self._log_strengths(x, among)
        if target.ties:
            raise ValueError("the ranking has a tie, and only strict rankings have a probability")
        if unknown := [label for label in target.labels if label not in logits]:
            raise ValueError(f"the label {unknown[0]!r} is not among those that the model ranks")
        listed = [logits.pop(label) for label in target.labels]
        order = np.array(listed + list(logits.values()) * (target.kind == TOP_K))
        # Subtract the chosen label's logit first, so that huge logits lose no precision.
        choices = (np.logaddexp.reduce(order[place:] - logit) for place, logit in enumerate(listed))
        return math.exp(-sum(choices))

    def sample_one(
        self, x: Example, n: int = 1, *, seed: Any = None, among: Among = None
    ) -> list[list[Any]]:
        """Draw random rankings, each by its probability.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        n
            How many to draw.
        seed
            Anything that `numpy.random.default_rng` takes.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list of list
            The `n` rankings, each with the best label first.
        """
        check_count("n", n, least=0)
        logits = self._log_strengths(x, among)
        labels = np.fromiter(logits, object)
        # Sorting by log-strength plus Gumbel noise draws from the model.
        noise = np.random.default_rng(seed).gumbel(size=(n, len(labels)))
        return labels[np.argsort(-(np.array(list(logits.values())) + noise))].tolist()

    @locked
    def _log_strengths(self, x: Example, among: Among) -> dict[Any, float]:
        candidates = self._engine.ask(x, among, 1).tournament.candidates()
        state, names = self._engine.model.state, self._engine.model.labels.at(candidates)
        logits: dict[Any, float] = {}
        for name, logit in zip(names, map(state.logit, candidates), strict=True):
            # The parts of a merged label add their strengths.
            logits[name] = np.logaddexp(logits.get(name, -math.inf), float(np.nan_to_num(logit)))
        return logits
