"""The peers' strongest models. Each gives its score on some examples, and its time."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from river import feature_extraction, forest, linear_model, multioutput, optim, tree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.data import streams
from benchmarks.data.raw import Examples
from benchmarks.harness.scores import by_cardinality, micro_f1, share_right
from benchmarks.harness.timing import progressive
from benchmarks.peers.vowpal import SETTINGS, WORD, Vowpal, tuned_vowpal
from lpc_stream import learners

# The score, and µs for an example.
Result = tuple[float, float]
_FIRST_FIT, _GROWTH = 20, 1.25


def _tag_matrix(examples: Examples) -> Any:
    """Its columns are in the order of the tags' names."""
    return MultiLabelBinarizer().fit_transform(examples.ys) > 0


def vowpal(examples: Examples) -> tuple[Vowpal, float]:
    """At its best setting, with that score."""
    tried = ("", "--ngram 2") if "text" in examples.xs[0] else ("",)
    model, best = max((tuned_vowpal(examples, more) for more in tried), key=lambda each: each[1])
    if isinstance(examples.ys[0], list):
        Y = _tag_matrix(examples)
        best = max(best, micro_f1(by_cardinality(model.raw_scores(), Y), Y))
    return model, best


def vowpal_with_delay(examples: Examples, delay: int) -> float:
    """The best of its settings for this delay."""
    model, scores = tuned_vowpal(examples)[0], []
    truth = [int(example.split()[0]) for example in model.examples]
    for model.setting in SETTINGS:
        scores.append(share_right(model.run_with_delay(delay)[delay:], truth[delay:]))
    return max(scores)


def _tf_idf() -> Any:
    return feature_extraction.TFIDF(on="text", strip_accents=False, tokenizer=WORD.findall)


def river_on_text(classifier: Any, examples: Examples) -> Result:
    run = progressive(_tf_idf() | classifier.clone(), *examples)
    return share_right(run.predictions, examples.ys), run.microseconds


def river_on_tags(examples: Examples) -> Result:
    logistic = linear_model.LogisticRegression(optim.AdaGrad(0.5))
    model, Y = _tf_idf() | multioutput.PerOutputClassifier(logistic), _tag_matrix(examples)
    scores, seconds = np.zeros(Y.shape), 0.0
    for row, x, relevance in zip(scores, examples.xs, Y, strict=True):
        y, start = dict(enumerate(relevance.tolist())), time.perf_counter()
        answer = model.predict_proba_one(x)
        model.learn_one(x, y)
        seconds += time.perf_counter() - start
        row[list(answer)] = [own[True] for own in answer.values()]
    return micro_f1(by_cardinality(scores, Y), Y), 1e6 * seconds / len(Y)


def _matrix(examples: Examples) -> tuple[Any, Any]:
    """Standardised numbers, with the mean for an unknown one, and one-hot categories."""
    frame = pd.DataFrame(examples.xs)
    numbers = frame.select_dtypes("number")
    frame[numbers.columns] = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    return pd.get_dummies(frame).to_numpy(float), np.unique(examples.ys, return_inverse=True)[1]


def as_numbers(examples: Examples) -> Examples:
    return streams.as_examples(*_matrix(examples))


def river_on_table(new: Callable[[], Any], examples: Examples) -> Result:
    xs, ys = as_numbers(examples)
    run = progressive(new(), xs, ys)
    return share_right(run.predictions, ys), run.microseconds


def random_patches(examples: Examples) -> Result:
    # The import starts Java.
    from capymoa.classifier import StreamingRandomPatches
    from capymoa.stream import NumpyStream

    X, y = _matrix(examples)
    stream = NumpyStream(X, y)
    model = StreamingRandomPatches(stream.get_schema(), ensemble_size=TREES)
    instances, answers = list(stream), []
    for instance in instances:
        _ = instance.java_instance
    start = time.perf_counter()
    for instance in instances:
        answers.append(model.predict(instance))
        model.train(instance)
    return share_right(answers, y.tolist()), 1e6 * (time.perf_counter() - start) / len(y)


def _periods(rows: int) -> Iterator[tuple[slice, slice]]:
    """The rows of each training, and those that are answered in one batch before the next."""
    known = _FIRST_FIT
    while known < rows:
        yield slice(known), slice(known, known := int(known * _GROWTH))


def _retrained(X: Any, y: Any) -> Any:
    """Each row's probabilities."""
    chances = np.zeros((len(y), y.max() + 1))
    for known, asked in _periods(len(y)):
        model = lightgbm.LGBMClassifier(
            min_child_samples=5, reg_lambda=1, n_jobs=1, verbose=-1, random_state=0
        ).fit(X[known], y[known])
        chances[asked, model.classes_] = model.predict_proba(X[asked])[:, : len(model.classes_)]
    return chances


def retrained_svm(examples: Examples) -> Result:
    texts, y = [x["text"] for x in examples.xs], np.array(examples.ys)
    hits, start = 0, time.perf_counter()
    for known, asked in _periods(len(y)):
        weighting = TfidfVectorizer(
            token_pattern=WORD.pattern, ngram_range=(1, 2), sublinear_tf=True
        )
        model = make_pipeline(weighting, LinearSVC(random_state=0)).fit(texts[known], y[known])
        hits += np.sum(model.predict(texts[asked]) == y[asked])
    return hits / len(y), 1e6 * (time.perf_counter() - start) / len(y)


def retrained_chances(examples: Examples) -> Any:
    return _retrained(*_matrix(examples))


def retrained_trees(examples: Examples) -> Result:
    (X, y), start = _matrix(examples), time.perf_counter()
    hits = (_retrained(X, y).argmax(axis=1) == y)[_FIRST_FIT:]
    return hits.sum() / len(y), 1e6 * (time.perf_counter() - start) / len(y)


# As many trees as ours has.
TREES = learners.Forest().trees
FORESTS = {
    "AMF": functools.partial(forest.AMFClassifier, n_estimators=TREES, seed=0),
    "ARF": functools.partial(forest.ARFClassifier, n_models=TREES, seed=0),
}
SINGLE_TREES = {
    "Hoeffding tree": tree.HoeffdingTreeClassifier,
    "Mondrian tree": functools.partial(tree.MondrianTreeClassifier, seed=0),
}
