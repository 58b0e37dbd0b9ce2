"""Learning from bounces, from reviews and from the names of labels."""

from __future__ import annotations

import collections
import copy
import itertools
from typing import Any

import numpy as np

from benchmarks.data import raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import publish, score, table
from benchmarks.harness.scores import micro_f1, share_right
from benchmarks.peers.vowpal import contextual_bandit
from benchmarks.sections.blend import classic
from benchmarks.sections.real_input import TEXT
from lpc_stream import Not, PairwiseClassifier, PairwiseMultiLabelClassifier, Reviewed, metrics

_TAGGED = ("cooking", "Reuters")
_MOST_ROWS = 15_500


def _split(examples: Examples) -> tuple[Examples, Examples]:
    rows = len(examples.ys) * 4 // 5
    return Examples(*(part[:rows] for part in examples)), Examples(*(p[rows:] for p in examples))


def _bounce_row(name: str, training: Examples, test: Examples, labelled: int) -> list[Any]:
    is_text = "text" in test.xs[0]
    frozen = PairwiseClassifier(features=TEXT if is_text else None)
    frozen.learn_many(*(part[:labelled] for part in training))
    models = [frozen]
    for bounces, tells in [(False, False), (True, False), (True, True), (False, True)]:
        models.append(model := copy.deepcopy(frozen))
        for x, y in zip(*(part[labelled:] for part in training), strict=True):
            answer = model.predict_one(x)
            if bounces and answer != y:
                model.learn_one(x, Not(answer))
            if tells or answer == y:
                model.learn_one(x, y)
    scores = [score(share_right(model.predict_many(test.xs), test.ys)) for model in models]
    peer = score(contextual_bandit(training, test, labelled)) if is_text else "–"
    return [name, f"{labelled:,}", *scores[:3], peer, *scores[3:]]


def _tested(model: Any, test: Examples) -> str:
    metric = metrics.MicroF1()
    for x, y in zip(*test, strict=True):
        metric.update(y, model.predict_tags_one(x))
    ratio = model.predict_proba_many(test.xs).sum() / sum(map(len, test.ys))
    return f"{score(metric.get())} ({ratio:.2f})"


def _review_row(name: str) -> list[str]:
    (xs, ys), test = _split(raw.text(name))
    frozen, labelled = PairwiseMultiLabelClassifier(features=TEXT), len(ys) // 5
    frozen.learn_many(xs[:labelled], ys[:labelled])
    row = [name, f"{labelled:,}", _tested(frozen, test)]
    for top, start in [(None, labelled), (5, labelled), (None, 0)]:
        model = copy.deepcopy(frozen) if start else frozen.clone()
        for x, y in zip(xs[start:], ys[start:], strict=True):
            shown = set(model.rank_one(x, top) if top else model.predict_tags_one(x))
            model.learn_one(x, Reviewed(shown & set(y) if start else y, shown - set(y)))
        row.append(_tested(model, test))
    return row


def _full_review_row(name: str, precision: float | None) -> list[str]:
    (xs, ys), test = _split(Examples(*(part[:_MOST_ROWS] for part in raw.text(name))))
    row = [name, str(precision or "–")]
    for labelled in (len(ys), len(ys) // 5, 0):
        model = PairwiseMultiLabelClassifier(features=TEXT, precision=precision)
        model.learn_many(xs[:labelled], ys[:labelled])
        for x, y in zip(xs[labelled:], ys[labelled:], strict=True):
            model.learn_one(x, Reviewed(y, set(model.predict_tags_one(x)) - set(y)))
        row.append(_tested(model, test))
    return row


def _common_phrases(examples: Examples) -> list[str]:
    """Of 1 to 12 words, from among the 20, 80 and 300 commonest."""
    counts = collections.Counter(
        word for x in examples.xs for word in dict.fromkeys(x["text"].lower().split())
    )
    words, random = [word for word, _ in counts.most_common(300)], np.random.default_rng(0)
    sizes = itertools.product((20, 80, 300), (1, 2, 3, 6, 12))
    return [" ".join(random.choice(words[:among], size, False)) for among, size in sizes]


def _description_row(name: str) -> list[str]:
    (xs, ys), test = _split(Examples(*(part[:_MOST_ROWS] for part in raw.text(name))))
    truth, labels = np.array(test.ys, object), sorted(set(ys))

    def is_right(model: PairwiseClassifier, *described: tuple[str, str]) -> Any:
        model = copy.deepcopy(model)
        for label, words in described:
            model.describe(label, words)
        return model.predict_many(test.xs) == truth

    whole, lacking, new = PairwiseClassifier(), PairwiseClassifier(), labels[5::10]
    whole.learn_many(xs, ys)
    lacking.learn_many(xs, ys, [y not in new for y in ys])
    phrases = ["card upgrade", *_common_phrases(Examples(xs, ys))]
    scores = (
        is_right(whole).mean(),
        min(is_right(whole, ("another", words)).mean() for words in phrases),
        np.mean([is_right(lacking, (label, label))[truth == label].mean() for label in new]),
        is_right(whole.clone(), *zip(labels, labels, strict=True)).mean(),
    )
    return [name, *map(score, scores)]


def _one_pass(examples: Examples) -> str:
    model, both = (
        PairwiseMultiLabelClassifier(features=TEXT),
        (metrics.MicroF1(), metrics.MacroF1()),
    )
    for x, y in zip(*examples, strict=True):
        for metric in both:
            metric.update(y, model.predict_tags_one(x))
        model.learn_one(x, y)
    return ", ".join(score(metric.get()) for metric in both)


def _new_tags(name: str) -> list[str]:
    """Every third of the tags that have 20 to 60 examples, up to 30, is held out of training."""
    (xs, ys), test = _split(raw.text(name).shuffled())
    counts = collections.Counter(tag for y in ys for tag in y)
    new = [tag for tag, count in counts.most_common() if 20 <= count <= 60][::3][:30]
    described = PairwiseMultiLabelClassifier(features=TEXT)
    described.learn_many(xs, ys, [not set(y) & set(new) for y in ys])
    taught = copy.deepcopy(described)
    for tag in new:
        described.describe(tag, tag)
        taught.learn_one(*next(row for row in zip(xs, ys, strict=True) if tag in row[1]))
    truth = np.array([[tag in y for tag in new] for y in test.ys])
    return [
        score(micro_f1(m.predict_many(test.xs, columns=new), truth)) for m in (taught, described)
    ]


def _name_row(name: str) -> list[str]:
    examples, numbers = raw.text(name), dict[str, int]()
    numbered = [[numbers.setdefault(tag, len(numbers) + 2) for tag in y] for y in examples.ys]
    return [name, _one_pass(examples), _one_pass(examples._replace(ys=numbered)), *_new_tags(name)]


def measure_feedback() -> None:
    tickets = raw.text("banking77"), streams.banking_test()
    rows = [_bounce_row("banking77", *tickets, labelled) for labelled in (3000, 231)]
    for name in ("letter", "pendigits", "satimage", "segment"):
        examples = classic(name)
        rows.append(_bounce_row(name, *_split(examples), 5 * len(set(examples.ys))))
    header = ["set", "labelled rows", "frozen", "right answers", "and bounces", "VW's bandit"]
    publish("bounces", table([*header, "bounce, then the label", "full labels"], rows))

    header = ["set", "labelled rows", "frozen", "chosen tags reviewed", "best five reviewed"]
    publish("reviews", table([*header, "from scratch"], list(map(_review_row, _TAGGED))))

    header = [
        "set",
        "precision",
        "complete sets",
        "a fifth complete, then reviews",
        "reviews alone",
    ]
    cases = itertools.product((*_TAGGED, "go_emotions"), (None, 0.9))
    publish("full-reviews", table(header, list(itertools.starmap(_full_review_row, cases))))

    header = ["set", "accuracy", "after the worst description", "a described class's recall"]
    rows = list(map(_description_row, ("banking77", "clinc150", "stackoverflow")))
    publish("descriptions", table([*header, "descriptions alone"], rows))

    header = ["set", "micro-F1, macro-F1", "with numbers for names", "new tags: one example"]
    publish("names", table([*header, "described"], list(map(_name_row, _TAGGED))))
