"""Vowpal Wabbit as a peer, with scaled input and its strings built beforehand."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import re
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import vowpalwabbit
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks.data.datasets import Stream
from benchmarks.data.raw import Examples
from benchmarks.harness.report import RERUNS_PEERS
from benchmarks.harness.scores import share_right
from benchmarks.harness.timing import Run

SETTINGS = [
    f"--loss_function {loss} --learning_rate {rate}"
    for loss in ("squared", "logistic")
    for rate in (0.1, 0.5, 2, 8)
]
# The best setting and its score, by a hash of all that they depend on.
_TUNED = Path(__file__).with_name("vowpal_tuned.json")


class Vowpal:
    def __init__(
        self, lines: list[str], features: int, targets: list[str], reduction: str, labels: int
    ) -> None:
        self._queries = [f"| {line}" for line in lines]
        self.examples = [f"{y} {x}" for x, y in zip(self._queries, targets, strict=True)]
        bits = max(18, math.ceil(math.log2(features * labels)) + 2)
        self.arguments = f"{reduction} {labels} --bit_precision {bits} --quiet"
        self._labels = labels
        self.setting = SETTINGS[0]

    @classmethod
    def of(
        cls, stream: Stream, targets: list[str], reduction: str, labels: int, scale: bool = True
    ) -> Vowpal:
        X = stream.X
        if scale:
            X = normalize(X) if stream.is_sparse else StandardScaler().fit_transform(X)
        lines = [
            " ".join(f"{name}:{value:.5g}" for name, value in x.items() if value)
            for x in Stream(X, None).dicts()
        ]
        return cls(lines, X.shape[1], targets, reduction, labels)

    def tune(self, score: Any, settings: list[str] = SETTINGS) -> float:
        """Keep the setting whose predictions score best, and give that score."""
        text = "\n".join([vowpalwabbit.__version__, self.arguments, *settings, *self.examples])
        key, tuned = hashlib.sha256(text.encode()).hexdigest()[:16], json.loads(_TUNED.read_text())
        if RERUNS_PEERS or key not in tuned:
            scores = {setting: score(self.run(setting).predictions) for setting in settings}
            tuned[key] = max(scores.items(), key=lambda each: each[1])
            lines = (f'"{each}": {json.dumps(best)}' for each, best in sorted(tuned.items()))
            _TUNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        self.setting, best_score = tuned[key]
        return best_score

    def run(self, setting: str | None = None) -> Run:
        workspace = vowpalwabbit.Workspace(f"{self.arguments} {setting or self.setting}")
        predictions = []
        start = time.perf_counter()
        for query, example in zip(self._queries, self.examples, strict=True):
            predictions.append(workspace.predict(query))
            workspace.learn(example)
        seconds = time.perf_counter() - start
        workspace.finish()
        return Run(predictions, seconds)

    def run_with_delay(self, delay: int) -> list[Any]:
        workspace, predictions = vowpalwabbit.Workspace(f"{self.arguments} {self.setting}"), []
        for index, query in enumerate(self._queries):
            predictions.append(workspace.predict(query))
            if index >= delay:
                workspace.learn(self.examples[index - delay])
        workspace.finish()
        return predictions

    def raw_scores(self) -> Any:
        """Each class's probability, or a rising function of each tag's score, before learning."""
        workspace = vowpalwabbit.Workspace(f"{self.arguments} {self.setting} --probabilities")
        scores = np.empty((len(self._queries), self._labels))
        for row, query, example in zip(scores, self._queries, self.examples, strict=True):
            # VW appends to the scores that a reused example already holds.
            row[:] = workspace.predict(query)[-self._labels :]
            workspace.learn(example)
        workspace.finish()
        return scores


# Han characters are words for VW too.
WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff][\w\u0900-\u097f]*")


def _vowpal_lines(xs: list[dict[str, Any]]) -> list[str]:
    if list(xs[0]) == ["text"]:
        return [" ".join(WORD.findall(x["text"].lower())) for x in xs]
    numbers = pd.DataFrame(xs).select_dtypes("number")
    # Centring would fill in a table that is mostly zeros.
    if not (is_sparse := numbers.size and (numbers == 0).mean(axis=None) > 0.9):
        numbers = (numbers - numbers.mean()) / numbers.std()
    scaled = numbers.fillna(0).to_dict("records")
    return [
        " ".join(
            f"{name}:{own[name]:.5g}" if name in own else re.sub(r"[\s:|]", "_", f"{name}={value}")
            for name, value in x.items()
            if not (is_sparse and value == 0)
        )
        for x, own in zip(xs, scaled or [{}] * len(xs), strict=True)
    ]


def tuned_vowpal(examples: Examples, more: str = "") -> tuple[Vowpal, float]:
    """With the score of its best setting."""
    xs, ys = examples
    if isinstance(ys[0], list):
        numbers = {tag: n for n, tag in enumerate(sorted({tag for y in ys for tag in y}))}
        truth: list[Any] = [sorted(numbers[tag] for tag in y) for y in ys]
        targets, reduction = [",".join(map(str, y)) for y in truth], "--multilabel_oaa"
    else:
        numbers = {label: n for n, label in enumerate(sorted(set(ys)), 1)}
        truth = [numbers[y] for y in ys]
        targets, reduction = list(map(str, truth)), "--oaa"
    lines = _vowpal_lines(xs)
    features = len({token.partition(":")[0] for line in lines for token in line.split()})
    features *= 8 if more else 1
    vowpal = Vowpal(lines, features, targets, f"{more} {reduction}", len(numbers))
    return vowpal, vowpal.tune(lambda answers: share_right(answers, truth))


def contextual_bandit(training: Examples, test: Examples, labelled: int) -> float:
    """Its best test accuracy, if after the labelled rows it learns only whether it was right."""
    numbers = {label: n for n, label in enumerate(sorted(set(training.ys)), 1)}
    lines, queries, scores = _vowpal_lines(training.xs), _vowpal_lines(test.xs), []
    for rate, estimate in itertools.product((0.1, 0.5, 2), ("mtr", "dr")):
        settings = f"--cb_type {estimate} --learning_rate {rate} --bit_precision 22 --quiet"
        workspace = vowpalwabbit.Workspace(f"--cb {len(numbers)} {settings}")
        for row, (line, y) in enumerate(zip(lines, training.ys, strict=True)):
            answer = workspace.predict(f"| {line}")
            workspace.learn(f"{answer}:{-int(answer == numbers[y])}:1 | {line}")
            if row < labelled and answer != numbers[y]:
                workspace.learn(f"{numbers[y]}:-1:1 | {line}")
        answers = [workspace.predict(f"| {query}") for query in queries]
        scores.append(share_right(answers, [numbers[y] for y in test.ys]))
        workspace.finish()
    return max(scores)
