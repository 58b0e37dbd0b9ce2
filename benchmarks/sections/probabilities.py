"""Class probabilities in one pass."""

from __future__ import annotations

import functools
from typing import Any

from river import linear_model, optim, preprocessing

from benchmarks.data import datasets
from benchmarks.harness.report import peer_scores, publish, score, speed_table, table
from benchmarks.harness.timing import SLOW_PEER_EXAMPLES, Run, race, timed
from lpc_stream import PairwiseClassifier, PlackettLuceClassifier, metrics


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
        ours = PairwiseClassifier(), PairwiseClassifier(coupling="hastie"), PlackettLuceClassifier()
        river = peer_scores(
            "probabilities", [name], slice(-1, None), functools.partial(_river, name)
        )
        rows.append([name, *(_cell(*_judge(model, name)) for model in ours), *river])
    publish("probabilities", table(["set", "default", "Hastie", "PELARA", "River's softmax"], rows))

    stream = datasets.classification("letter")
    xs, ys = stream.dicts(), stream.y.tolist()
    contenders = {
        "Wu's coupling, the default": lambda: _run(PairwiseClassifier(), xs, ys),
        "Hastie's coupling": lambda: _run(PairwiseClassifier(coupling="hastie"), xs, ys),
        "PELARA": lambda: _run(PlackettLuceClassifier(), xs, ys),
        "River's softmax": lambda: _run(softmax(), xs[:SLOW_PEER_EXAMPLES], ys),
    }
    publish("probability speed", speed_table(race(contenders)))
