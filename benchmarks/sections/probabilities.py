"""Class probabilities: in one pass, and in Cheng and Hüllermeier's cross-validation."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from river import linear_model, optim, preprocessing
from sklearn.model_selection import KFold

from benchmarks.data import datasets
from benchmarks.harness.report import figure, peer_scores, publish, score, speed_table, table
from benchmarks.harness.timing import SLOW_PEER_EXAMPLES, Run, race, timed
from lpc_stream import PairwiseClassifier, PlackettLuceClassifier, learners, metrics


def softmax(rate: float = 0.01) -> Any:
    return preprocessing.StandardScaler() | linear_model.SoftmaxRegression(optim.SGD(rate))


def _run(model: Any, xs: list[Any], ys: list[Any]) -> Run:
    def job() -> list[Any]:
        answers = []
        for x, y in zip(xs, ys, strict=False):
            answers.append(model.predict_proba_one(x))
            model.learn_one(x, y)
        return answers

    return timed(job)


def _judge(model: Any, name: str) -> tuple[float, float]:
    stream = datasets.classification(name)
    ys, brier, calibration = stream.y.tolist(), metrics.BrierScore(), metrics.CalibrationError()
    for y, answer in zip(ys, _run(model, stream.dicts(), ys).predictions, strict=True):
        if answer:
            brier.update(y, answer)
            calibration.update(y, answer)
    return brier.get(), calibration.get()


def _cell(brier: float, error: float) -> str:
    return f"{score(brier)} ({score(error)})"


def _river(name: str) -> list[str]:
    if name in ("plants-margin", "clinc150"):
        return [""]
    return [_cell(*min(_judge(softmax(rate), name) for rate in (0.01, 0.03, 0.1, 0.3)))]


def measure_probabilities() -> None:
    rows = []
    for name in ("letter", "pendigits", "satimage", "segment", "plants-margin", "clinc150"):
        ours = PairwiseClassifier(), PlackettLuceClassifier()
        river = peer_scores("probabilities", [name], slice(3, 4), functools.partial(_river, name))
        rows.append([name, *(_cell(*_judge(model, name)) for model in ours), *river])
    publish("probabilities", table(["set", "default", "PELARA", "River's softmax"], rows))

    stream = datasets.classification("letter")
    xs, ys = stream.dicts(), stream.y.tolist()
    contenders = {
        "Wu's coupling, the default": lambda: _run(PairwiseClassifier(), xs, ys),
        "Hastie's coupling": lambda: _run(PairwiseClassifier(coupling="hastie"), xs, ys),
        "PELARA": lambda: _run(PlackettLuceClassifier(), xs, ys),
        "River's softmax": lambda: _run(softmax(), xs[:SLOW_PEER_EXAMPLES], ys),
    }
    publish("probability speed", speed_table(race(contenders)))


# Their figures for Wu, Hastie, one-vs-rest and PELARA.
PUBLISHED = {
    "iris": (0.044, 0.044, 0.087, 0.043),
    "glass": (0.439, 0.434, 0.442, 0.432),
    "wine": (0.044, 0.044, 0.037, 0.044),
    "vowel": (0.246, 0.241, 0.555, 0.389),
    "vehicle": (0.241, 0.240, 0.270, 0.240),
    "segment": (0.060, 0.070, 0.134, 0.068),
    "dna": (0.140, 0.141, 0.124, 0.157),
    "pendigits": (0.028, 0.043, 0.094, 0.053),
    "poker": (0.566, 0.566, 0.567, 0.565),
    "satimage": (0.189, 0.190, 0.246, 0.198),
    "svmguide4": (0.642, 0.716, 0.715, 0.737),
    "svmguide2": (0.275, 0.259, 0.277, 0.266),
    "letter": (0.228, 0.291, 0.473, 0.336),
    "shuttle": (0.068, 0.067, 0.135, 0.061),
}
REGULARIZATIONS = (10.0, 1.0, 0.1, 0.01)
_MOST_PASSES, _FEWEST_PASSES, _EXAMPLES = 20, 3, 50_000


class OneVsRest:
    """A binary model for each class, with the probabilities normalised."""

    def __init__(self, regularization: float) -> None:
        self._learner = learners.Logistic(regularization=regularization)
        self._models: dict[Any, PairwiseClassifier] = {}

    @property
    def labels(self) -> list[Any]:
        return list(self._models)

    def learn_many(self, X: Any, y: Any) -> None:
        for label in np.unique(y).tolist():
            if label not in self._models:
                self._models[label] = PairwiseClassifier(self._learner, match_vote=False)
            self._models[label].learn_many(X, y == label)

    def predict_proba_many(self, X: Any) -> Any:
        own = [m.predict_proba_many(X)[:, m.labels.index(True)] for m in self._models.values()]
        return np.transpose(own / np.sum(own, axis=0))


def coupled(**settings: Any) -> Callable[[float], Any]:
    return lambda strength: PairwiseClassifier(
        learners.Logistic(regularization=strength), **settings
    )


METHODS: dict[str, Callable[[float], Any]] = {
    "Wu": coupled(match_vote=False),
    "Hastie": coupled(match_vote=False, coupling="hastie"),
    "one-vs-rest": OneVsRest,
    "PELARA": lambda strength: PlackettLuceClassifier(regularization=strength),
    "Wu, as the vote": coupled(),
    "Hastie, as the vote": coupled(coupling="hastie"),
}


def _kernel() -> Any:
    return PairwiseClassifier(learners.KernelPerceptron(), match_vote=False)


def brier_scores(model: Any, X: Any, y: Any) -> Any:
    probabilities = model.predict_proba_many(X)
    truth = y[:, None] == np.array(model.labels)
    return ((probabilities - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)


def _fit(model: Any, X: Any, y: Any, most_passes: int = _MOST_PASSES) -> Any:
    passes, random = (
        min(max(_EXAMPLES // len(y), _FEWEST_PASSES), most_passes),
        np.random.default_rng(0),
    )
    order = np.concatenate([random.permutation(len(y)) for _ in range(passes)])
    model.learn_many(X[order], y[order])
    return model


def _folds(name: str) -> Iterator[tuple[Any, Any, Any, Any]]:
    X, y = datasets.classification(name)
    return ((X[train], y[train], X[test], y[test]) for train, test in KFold(5).split(X))


def _tune(method: Callable[[float], Any], X: Any, y: Any) -> float:
    """Small sets are split five ways; a large one holds out a fifth once."""
    splits = list(KFold(5).split(X))[: 5 if len(y) < 1000 else 1]

    def loss(strength: float) -> float:
        return sum(
            brier_scores(_fit(method(strength), X[train], y[train]), X[test], y[test]).sum()
            for train, test in splits
        )

    return min(REGULARIZATIONS, key=loss)


@functools.cache
def _tuned(title: str, name: str) -> list[float]:
    return [_tune(METHODS[title], X, y) for X, y, _, _ in _folds(name)]


def cross_validate(
    models: Iterable[Any], name: str, most_passes: int = _MOST_PASSES
) -> tuple[float, float]:
    """With a model for each fold: the Brier score, and the milliseconds to fit and predict one."""
    scores, seconds = [], []
    for model, (X, y, *held_out) in zip(models, _folds(name), strict=True):
        start = time.perf_counter()
        scores.append(brier_scores(_fit(model, X, y, most_passes), *held_out))
        seconds.append(time.perf_counter() - start)
    return np.concatenate(scores).mean(), 1e3 * min(seconds)


def measure_brier() -> None:
    scores, times = [], []
    for name, published in PUBLISHED.items():
        results = []
        for title, method in METHODS.items():
            # All the couplings join the same pair models.
            strengths = _tuned(title if title in ("one-vs-rest", "PELARA") else "Wu", name)
            results.append(cross_validate(map(method, strengths), name))
        results.append(cross_validate((_kernel() for _ in range(5)), name, most_passes=1))
        cells = [score(result) for result, _ in results]
        for place, theirs in enumerate(published):
            cells[place] += f" ({theirs:.3f})"
        scores.append([name, *cells])
        times.append(
            [name, *(figure(milliseconds) for _, milliseconds in [*results[:4], results[-1]])]
        )
    publish("brier", table(["set", *METHODS, "kernel"], scores))
    publish("brier times", table(["set", *list(METHODS)[:4], "kernel"], times))
