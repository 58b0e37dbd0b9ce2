"""What the commands do differently for each task."""

from __future__ import annotations

import abc
import collections
import statistics
from collections.abc import Iterator
from typing import Any, ClassVar

import lpc_stream
from lpc_stream.cli.evaluation.tallies import (
    ClassTally,
    DuelTally,
    RankingTally,
    SortingTally,
    TagTally,
    Tally,
)
from lpc_stream.engine.batch.passes import BEST_FEW
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.table import Block
from lpc_stream.preferences.targets import levels_of, read_ranking


class CommandTask(abc.ABC):
    name: ClassVar[str]
    # By the value of --estimator.
    estimators: ClassVar[dict[str, type]]
    # Whether its targets are single labels, and whether its answers can be made many at a time.
    has_classes: ClassVar[bool] = False
    learns_blocks: ClassVar[bool] = True

    @abc.abstractmethod
    def new_tally(self, columns: Columns) -> Tally: ...

    def suits(self, columns: Columns) -> bool:
        return columns.task == (Grading.name if isinstance(self, Grading) else self.name)

    def arguments(self, columns: Columns) -> dict[str, Any]:
        """What the estimator takes from the file."""
        return {}

    def learn_one(self, model: Any, x: Any, y: Any, w: float) -> None:
        model.learn_one(x, y, w)

    def learn_many(self, model: Any, block: Block) -> None:
        model.learn_many(block.rows, block.y, block.w)

    def predict_one(self, model: Any, x: Any) -> Any:
        return model.predict_one(x)

    def for_tally(self, model: Any, x: Any, answer: Any) -> Any:
        """With whatever else the tally judges."""
        return answer

    def predict_many(self, model: Any, block: Block) -> list[Any]:
        return model.predict_many(block.rows).tolist()

    def test_many(self, model: Any, block: Block, learns: bool) -> list[Any]:
        """Answers for the tally. If it `learns`, each row is learned once it is answered."""
        if learns:
            return model.predict_learn_many(block.rows, block.y, block.w).tolist()
        return self.predict_many(model, block)

    def probabilities(
        self, model: Any, block: Block, tops: list[Any]
    ) -> Iterator[dict[Any, float]]:
        """For each row, those of its top labels, or of all."""
        labels = model.labels
        for top, row in zip(tops, model.predict_proba_many(block.rows), strict=True):
            every = dict(zip(labels, row.tolist(), strict=True))
            yield {label: every[label] for label in top or every}


class Classification(CommandTask):
    name, has_classes = "classification", True
    estimators: ClassVar = {
        "pairwise": lpc_stream.PairwiseClassifier,
        "plackett-luce": lpc_stream.PlackettLuceClassifier,
        "competence": lpc_stream.CompetenceClassifier,
    }

    def new_tally(self, columns: Columns) -> Tally:
        return ClassTally()


class Grading(CommandTask):
    name, has_classes = "ordinal classification", True
    estimators: ClassVar = {"pairwise": lpc_stream.OrdinalClassifier}

    def arguments(self, columns: Columns) -> dict[str, Any]:
        return {"order": columns.order}

    def new_tally(self, columns: Columns) -> Tally:
        return ClassTally(grade_error=lpc_stream.metrics.GradeError(columns.order))


class Sorting(Grading):
    name, learns_blocks = "multipartite ranking", False
    estimators: ClassVar = {"multipartite": lpc_stream.MultipartiteRanker}

    def new_tally(self, columns: Columns) -> Tally:
        return SortingTally(lpc_stream.metrics.CIndex(columns.order))


class Placing(CommandTask):
    name, has_classes = "hierarchical classification", True
    estimators: ClassVar = {"pairwise": lpc_stream.HierarchicalClassifier}

    def arguments(self, columns: Columns) -> dict[str, Any]:
        return {"parents": columns.parents}

    def new_tally(self, columns: Columns) -> Tally:
        return ClassTally(tree_distance=lpc_stream.metrics.TreeDistance(columns.parents or {}))


class Tagging(CommandTask):
    name = "tagging"
    estimators: ClassVar = {"pairwise": lpc_stream.PairwiseMultiLabelClassifier}

    def new_tally(self, columns: Columns) -> Tally:
        return TagTally(columns.tags)

    def predict_one(self, model: Any, x: Any) -> Any:
        return model.predict_tags_one(x)

    def for_tally(self, model: Any, x: Any, answer: Any) -> Any:
        return answer, model.rank_one(x, top=BEST_FEW)

    def predict_many(self, model: Any, block: Block) -> list[Any]:
        return [chosen for chosen, _ in model._list_many(block.rows)]

    def test_many(self, model: Any, block: Block, learns: bool) -> list[Any]:
        return model._list_many(block.rows, block.y if learns else None, block.w)

    def probabilities(
        self, model: Any, block: Block, tops: list[Any]
    ) -> Iterator[dict[Any, float]]:
        if not any(tops):
            yield from super().probabilities(model, block, tops)
            return
        # A tag's probability is the same among any others, and there may be very many.
        for top, example in zip(tops, block.examples(), strict=True):
            found = model.predict_proba_one(example.x, among=top)
            yield {tag: found[tag][True] for tag in top}


def _usual_order(rankings: list[Any]) -> list[Any]:
    """By mean place. With many labels, no whole ranking comes twice."""
    places, targets = collections.defaultdict(list), list(map(read_ranking, rankings))
    labels = dict.fromkeys(label for target in targets for label in target.labels)
    for target in targets:
        for label, place in levels_of(target, labels).items():
            places[label].append(place)
    return sorted(labels, key=lambda label: (statistics.fmean(places[label]), str(label)))


class Ranking(CommandTask):
    name = "label ranking"
    estimators: ClassVar = {
        "pairwise": lpc_stream.PairwiseLabelRanker,
        "plackett-luce": lpc_stream.PlackettLuceRanker,
    }

    def new_tally(self, columns: Columns) -> Tally:
        metrics = lpc_stream.metrics
        return RankingTally(
            lambda y: read_ranking(y).labels,
            _usual_order,
            kendall_tau=metrics.KendallTau(),
            spearman=metrics.Spearman(),
        )


class Duels(CommandTask):
    name, learns_blocks, estimators = "duels", False, Ranking.estimators

    def arguments(self, columns: Columns) -> dict[str, Any]:
        return {"ties": "draw"}

    def new_tally(self, columns: Columns) -> Tally:
        return DuelTally(has_sides={*columns.pair}.isdisjoint(columns.results))

    def learn_one(self, model: Any, x: Any, y: Any, w: float) -> None:
        model.learn_one(x.features, x.ranking(y), w)

    def learn_many(self, model: Any, block: Block) -> None:
        duels = list(block.examples())
        model.learn_many([e.x.features for e in duels], [e.x.ranking(e.y) for e in duels], block.w)

    def predict_one(self, model: Any, x: Any) -> Any:
        """The probability that the first wins, which is a half if either is unknown."""
        pair = x.first, x.second
        return model.preferences_one(x.features, pair).get(pair, 0.5)

    def for_tally(self, model: Any, x: Any, answer: Any) -> Any:
        return x, answer


class Queries(CommandTask):
    name, learns_blocks = "object ranking", False
    estimators: ClassVar = {"pairwise": lpc_stream.ObjectRanker}

    def new_tally(self, columns: Columns) -> Tally:
        gains = {f"ndcg_at_{k}": lpc_stream.metrics.NDCG(k) for k in (10, 5, 1)}
        # Queries share no candidates, so the one answer that fits all is a tie.
        return RankingTally(dict.values, lambda _: None, **gains)

    def learn_many(self, model: Any, block: Block) -> None:
        rows = [(e.x[at], e.y[at], e.w, e.line) for e in block.examples() for at in e.x]
        X, grades, weights, queries = map(list, zip(*rows, strict=True))
        model.learn_many(X, grades, weights, query=queries)

    def predict_one(self, model: Any, x: Any) -> Any:
        return model.score_one(x)


TASKS = (
    *(Classification(), Grading(), Sorting(), Placing(), Tagging()),
    *(Ranking(), Duels(), Queries()),
)
ESTIMATORS = tuple(dict.fromkeys(name for task in TASKS for name in task.estimators))


def task_for(columns: Columns, estimator: str | None = None) -> CommandTask:
    suited = [task for task in TASKS if task.suits(columns)]
    for task in suited:
        if (estimator or "pairwise") in task.estimators:
            return task
    choices = " or ".join(name for task in suited for name in task.estimators)
    hint = ", or pass --order" if estimator == "multipartite" else ""
    raise ValueError(f"--estimator {estimator} is not for {columns.task}; use {choices}{hint}")


def task_of(model: Any, columns: Columns) -> CommandTask:
    for task in sorted(TASKS, key=lambda task: not task.suits(columns)):
        if type(model) in task.estimators.values():
            return task
    raise ValueError(f"the command does not handle a {type(model).__name__}; use it from Python")
