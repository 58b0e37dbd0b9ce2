"""Classification by pairwise comparison.

The three steps meet in `ClassSteps`: `prefer` turns a class into preferences for the learner, and
`rank` and `score` aggregate the learner's margins.
"""

from __future__ import annotations

import functools
from typing import Any

from lpc_stream.encoding.features import Features
from lpc_stream.estimators.base import Example
from lpc_stream.estimators.class_steps import AdaptiveSteps, ClassSteps, DagSteps
from lpc_stream.estimators.classifying import Classifier
from lpc_stream.estimators.core import Among
from lpc_stream.estimators.kernels import iterate_ranked
from lpc_stream.learners.base import Learner
from lpc_stream.preferences.codes import NOT, PAIRS
from lpc_stream.preferences.targets import Target, read_feedback
from lpc_stream.settings import check_choice


class PairwiseClassifier(Classifier):
    """A classifier with a small binary model for each pair of labels.

    It takes raw features, and needs no scaler and no list of labels. Every prediction method
    takes `among`, which limits the vote to some labels. A target is a label, or weaker word of
    it: `Not(label)` or `Preferences`.

    Parameters
    ----------
    learner
        One of `lpc_stream.learners`. The default chooses a form of AROW that suits the stream and
        fits in memory; `chosen_learner` tells which.
    voting
        `"binary"` gives each pair's vote to one label. `"weighted"` splits it by the calibrated
        preference. `"adaptive"` also weighs it by how reliable the pair has been.
    search
        `"qweighted"` asks only the pairs that it must. `"all"` gives the same answers.
        `"dag"` holds a knock-out of k − 1 games in place of the vote.
    coupling
        How preferences become probabilities: `"wu"` (Wu, Lin and Weng) or `"hastie"` (Hastie and
        Tibshirani).
    match_vote
        Correct the probabilities by the least that makes the vote's winner the most probable.
    features
        How to read the input. See `Features`.
    max_memory
        The ceiling on the model's memory, in bytes.
    max_labels
        The most labels accepted, which catches an id column given as the target.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from lpc_stream import PairwiseClassifier
    >>> model = PairwiseClassifier()
    >>> evaluate.progressive_val_score(datasets.ImageSegments(), model, metrics.Accuracy())
    Accuracy: 91.86%
    >>> model.chosen_learner
    AROW(covariance='full', regularization=1.0)
    >>> x, y = next(iter(datasets.ImageSegments()))
    >>> y, model.rank_one(x, top=2)
    ('path', ['path', 'cement'])
    """

    _forms = (None, NOT, PAIRS)

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        voting: str = "binary",
        search: str = "qweighted",
        coupling: str = "wu",
        match_vote: bool = True,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("voting", voting, "binary", "weighted", "adaptive")
        check_choice("search", search, "qweighted", "all", "dag")
        check_choice("coupling", coupling, "wu", "hastie")
        check_choice("match_vote", match_vote, True, False)
        if search == "dag" and voting != "binary":
            raise ValueError(f"search is 'dag', which counts no votes; leave out voting={voting!r}")
        steps = functools.partial(
            DagSteps if search == "dag" else AdaptiveSteps if voting == "adaptive" else ClassSteps,
            weighted=voting != "binary",
            asks_all=search == "all",
            uses_hastie=coupling == "hastie",
            matches_vote=match_vote,
        )
        super().__init__(steps, learner, features, max_memory, max_labels)
        self.learner = learner
        self.voting = voting
        self.search = search
        self.coupling = coupling
        self.match_vote = match_vote

    def _read_target(self, y: Any) -> Target:
        return read_feedback(y)

    def rank_one(
        self,
        x: Example,
        top: int | None = None,
        among: Among = None,
        *,
        aggregation: str = "voting",
    ) -> list[Any]:
        """The `top` best labels, or all of them, best first.

        With `aggregation="iterated"`, each place goes to the winner of a new vote among the labels
        left. That suits trying labels in turn until the right one is found.
        """
        check_choice("aggregation", aggregation, "voting", "iterated")
        with self._core.lock:
            model, count = self._core.model, self._count_of(top)
            scratch, _ = self._select(x, among, count if aggregation == "voting" else 1)
            count = min(count, scratch.tournament.size)
            if aggregation == "iterated" and count:
                model.kernels[iterate_ranked](model.state, model.aggregator, scratch, count)
            ranking = self._ranking(scratch, count)
        self._core.notices.give()
        return ranking
