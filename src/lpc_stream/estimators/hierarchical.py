"""Classes that lie in a tree."""

from __future__ import annotations

import collections
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels
from lpc_stream.engine.engine import Among
from lpc_stream.estimators.base.classifying import Classifier
from lpc_stream.estimators.base.labelled import Example
from lpc_stream.estimators.classifier import ClassTask
from lpc_stream.learners.base import Learner
from lpc_stream.preferences.classes import prefer_class
from lpc_stream.preferences.enrichment import measure_kinship, prefer_closer_kin
from lpc_stream.preferences.orders import Tree
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.settings import check_choice


@struct
class TreeTask(ClassTask):
    enriches: bool
    # Each label's path from the top, as numbers of nodes, and then −1.
    paths: Array = array(np.int32, 2)

    fixed_names: ClassVar = "parents"

    def __init__(self, tree: Tree, enrich: bool) -> None:
        super().__init__(enriches=enrich, matches_vote=True)
        self._tree = tree

    def check_labels(self, new: Sequence[Hashable]) -> None:
        for label in new:
            self._tree.path(label)

    def follow_labels(self, labels: Labels) -> None:
        super().follow_labels(labels)
        paths = list(map(self._tree.path, labels.names)) if self.enriches else []
        numbered = np.full((len(paths), max(map(len, paths), default=0)), -1, np.int32)
        nodes: dict[Hashable, int] = {}
        for row, path in zip(numbered, paths, strict=True):
            row[: len(path)] = [nodes.setdefault(node, len(nodes)) for node in path]
        self.paths = numbered

    @method
    def rounds(self, target: Array, labels: int) -> int:
        return 1 + labels * self.enriches

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        truth = target[0]
        if turn == 0:
            prefer_class(preferences, truth, labels)
            measure_kinship(preferences, truth, self.paths)
        elif turn - 1 == truth:
            preferences.size = 0
        else:
            prefer_closer_kin(preferences, turn - 1, truth, labels)


class HierarchicalClassifier(Classifier):
    """A classifier whose labels are nodes of a tree, leaves or not.

    Parameters
    ----------
    parents
        `{child: parent}`. A node with no parent, or with None for one, is at the top.
    enrich
        Let an example also teach each pair of other labels that its closer kin wins.
    learner, features, max_memory, max_labels
        As for `PairwiseClassifier`.

    References
    ----------
    - Fürnkranz and Hüllermeier. Preference Learning and Ranking by Pairwise Comparison.

    Examples
    --------
    >>> from lpc_stream import HierarchicalClassifier
    >>> model = HierarchicalClassifier({"cat": "mammal", "dog": "mammal", "hen": "bird"})
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_path_one({"legs": 4, "kg": 6})
    ['mammal', 'cat']
    >>> model.node_proba_one({"legs": 4, "kg": 17})["mammal"] > 0.9
    True
    """

    def __init__(
        self,
        parents: Mapping[Hashable, Hashable],
        *,
        enrich: bool = False,
        learner: Learner | None = None,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("enrich", enrich, True, False)
        self._tree = tree = Tree(parents)
        super().__init__(lambda: TreeTask(tree, enrich), learner, features, max_memory, max_labels)
        self.parents = dict(parents)
        self.enrich = enrich
        self.learner = learner

    _derived_attributes = (*Classifier._derived_attributes, "_tree")

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        """A tree over the labels of the data that River's checks use."""
        yield {
            "parents": dict.fromkeys([False, True], "answer")
            | dict.fromkeys(["brickface", "cement", "path", "window"], "built")
            | dict.fromkeys(["foliage", "grass", "sky"], "natural")
        }

    def node_proba_one(self, x: Example, among: Among = None) -> dict[Any, float]:
        """Predict the probability of each subtree.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict
            For each label and each of their ancestors, the probability of it or a node below it.
        """
        return self._by_node(self.predict_proba_one(x, among))

    def predict_path_one(self, x: Example, among: Among = None) -> list[Any]:
        """Predict top-down (Pachinko), by taking the likeliest branch at each level.

        The path ends at an inner node if that is itself more probable than any of its branches.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list
            The nodes, from the top. It is empty if no label is known.
        """
        probabilities = self.predict_proba_one(x, among)
        below = self._by_node(probabilities)
        paths = {node: self._tree.path(node) for node in below}
        path: tuple[Hashable, ...] = ()
        while children := [node for node in below if paths[node][:-1] == path]:
            best = max(children, key=below.__getitem__)
            if path and probabilities.get(path[-1], 0) > below[best]:
                break
            path = paths[best]
        return list(path)

    def _by_node(self, probabilities: dict[Any, float]) -> dict[Any, float]:
        sums: dict[Any, float] = collections.defaultdict(float)
        for label, probability in probabilities.items():
            for node in self._tree.path(label):
                sums[node] = min(sums[node] + probability, 1.0)
        return dict(sums)
