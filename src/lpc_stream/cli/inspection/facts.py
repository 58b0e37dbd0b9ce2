"""What `inspect` knows of a model, and the words that the text and the page share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lpc_stream import OutputCodeClassifier
from lpc_stream.cli import models, output
from lpc_stream.cli.tasks import Classification, task_of
from lpc_stream.estimators.contents import Contents
from lpc_stream.files.schema.selectors import listing

STRONGEST = (
    "The features that move each label most over all rows, in log-odds: what a word or category "
    "adds, or the standard deviation of a number's curve, with the sign of its trend"
)
# A column of less importance is mostly noise.
LEAST_SHARE = 0.01
_SCORES = {"tagging": "micro-F1", "label ranking": "first-place accuracy"}


class Facts:
    def __init__(self, path: Path, top: int) -> None:
        model, self._columns, version = models.open_model(path)
        contents, self.summary = Contents(model), model.summary()
        self.name, self.influence = path.name, contents.influence
        self.members = contents.member_shares()
        self.board = model.leaderboard() if contents.has_ratings else []
        self.importances = self.influence.importances(None) if self.influence else {}
        # The commonest first.
        self.counts = dict(sorted(self.summary["labels"].items(), key=lambda i: -(i[1] or 0)))
        self.strongest: dict[Any, dict[str, float]] = {label: {} for label in self.counts}
        if self.influence and self.counts:
            self.strongest.update(
                zip(self.influence.labels, self.influence.strongest(top), strict=True)
            )
        # The other commands do not take output codes.
        is_code = isinstance(model, OutputCodeClassifier)
        self.basics: dict[str, Any] = {
            "task": (Classification if is_code else task_of(model, self._columns)).name,
            "estimator": type(model).__name__,
            "learner": self.summary["learner"],
            "format_version": version,
            "bytes": path.stat().st_size,
            "examples": contents.examples,
            "features": contents.features,
        }
        match getattr(model, "_place", None):
            case (str(name), int(line)):
                self.basics |= {"last_file": name, "next_line": line}

    def as_json(self) -> dict[str, Any]:
        facts = self.basics | self.summary | {"labels": [*self.summary["labels"]]}
        facts |= {"members": self.members} if self.members else {}
        facts |= {"leaderboard": self.board} if self.board else {}
        facts |= {"target": self._columns.targets, "label_counts": self.counts}
        facts |= {"importances": self.importances, "strongest_features": self.strongest}
        return {
            name: {str(key): each for key, each in fact.items()} if isinstance(fact, dict) else fact
            for name, fact in facts.items()
        }

    def fields(self) -> dict[str, Any]:
        fields = {k.replace("_version", "").replace("_", " "): v for k, v in self.basics.items()}
        if self._columns.targets:
            fields["target"] = output.describe_target(self._columns)
        if self.counts:
            fields["labels"] = f"{len(self.counts):,}: {listing(self.summary['labels'])}"
        return fields

    def health(self) -> dict[str, str]:
        summary, metric = self.summary, _SCORES.get(self.basics["task"], "accuracy")
        figures = {
            "recent score": ("score", f"{{:.3f}} ({metric})"),
            "recent log loss": ("log_loss", "{:.3f}"),
            "recent delay": ("delay", "{:,.0f} examples"),
            "answered": ("answered", "{:.1%}"),
            "threshold": ("threshold", "{:.3f}"),
        }
        fields = {"recent score": "unknown: no served answer has been scored"}
        for name, (key, form) in figures.items():
            if summary[key] is not None:
                fields[name] = form.format(summary[key])
        changes = f"at example {listing(summary['changes'])}" if summary["changes"] else "none"
        return fields | {"changes noticed": changes}
