import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lpc_stream import PairwiseMultiLabelClassifier
from lpc_stream.aggregation.reranker import Reranker
from lpc_stream.aggregation.tag_selection import TagBoard
from lpc_stream.compiled.jit import entry_point
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.row import Named
from lpc_stream.preferences.pairs import PreferencePairs


def _correct_and_learn(reranker, board, preferences, labels, weight):
    reranker.correct(board.shortlist, board.logits, labels, 1.0)
    reranker.learn(board.shortlist, preferences.relevance, weight)
    for tag in range(1, labels):
        if preferences.relevance[tag] == 1:
            reranker.count(tag)


def chance_of(logit):
    small = -logit / 32
    return 1 / (1 + (1 + small + small**2 / 2) ** 32)


class NaiveRivals:
    def __init__(self, labels):
        self.shared, self.covariance = np.zeros(8), 0.1 * np.eye(8)
        self.own, self.variances = np.zeros((labels, 32)), np.full((labels, 32), 0.1)
        self.counts, self.candidates, self.examples = np.zeros(labels), {}, 0

    def correct_and_learn(self, logits, relevance, weight):
        tags = 1 + np.argsort(-logits[1:], kind="stable")[:12]
        clipped, logits, company = np.clip(logits[tags], -8, 8), logits.copy(), np.zeros(32)
        chances, inputs = chance_of(clipped), []
        np.add.at(company, [self.candidates.get(tag, 0) for tag in tags], chances)
        for place, (tag, z, p) in enumerate(zip(tags, clipped, chances, strict=True)):
            rival = clipped[0] if place else clipped[:2][-1]
            frequency = np.log((self.counts[tag] + 1) / (self.examples + 1)) / 2 + 1
            x = [1, z / 2, (z - rival) / 2, 2 / (place + 1), (z - clipped.mean()) / 2]
            x = np.array([*x, np.log(1 + chances.sum() - p), frequency, 2 * p])
            inputs.append((tag, x, own := np.array([0.5, 0.35 * z, *company[2:]])))
            logits[tag] += self.shared @ x + self.own[tag] @ own
        for tag, x, own in inputs:
            p = chance_of(np.clip(logits[tag], -16, 16))
            if relevance[tag] >= 0 and abs(error := relevance[tag] - p) > 0.02:
                curvature = weight * max(p * (1 - p), abs(error) / 4)
                one, other = self.covariance @ x, self.variances[tag] * own
                damping = 1 + curvature * (one @ x + other @ own)
                self.shared += one * weight * error / damping
                self.own[tag] += other * weight * error / damping
                self.covariance -= np.outer(one, one) * curvature / damping
                self.variances[tag] -= other**2 * curvature / damping
        np.fill_diagonal(self.covariance, np.minimum(self.covariance.diagonal() + 1e-6, 0.1))
        self.examples += 1
        for tag in np.flatnonzero(relevance == 1):
            self.counts[tag] += 1
            self.candidates.setdefault(tag, 2 + len(self.candidates) % 30)
        return logits


@given(st.integers(0, 2**32), st.sampled_from([2, 3, 14, 100]))
def test_corrections_follow_a_kalman_filter_on_the_log_loss(seed, labels):
    random, twin = np.random.default_rng(seed), NaiveRivals(labels)
    reranker, board = Reranker().resize(Shape(labels, 0, 0)), TagBoard(labels, Named())
    run = entry_point(_correct_and_learn, Reranker, TagBoard, PreferencePairs, int, float)
    preferences = PreferencePairs(labels)
    for _ in range(15):
        board.logits[:labels] = logits = random.normal(-2, 4, labels).round(1)
        preferences.relevance[:labels] = relevance = np.append(
            -1, random.integers(-1, 2, labels - 1)
        )
        run(reranker, board, preferences, labels, weight := float(random.choice([0.5, 1, 3])))
        expected = twin.correct_and_learn(logits, relevance, weight)
        assert board.logits[:labels] == pytest.approx(expected, abs=1e-3)


def test_tags_that_exclude_each_other_are_told_apart_better_than_by_their_own_models():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 8))
    Y = X.argmax(axis=1)[:, None] == np.arange(8)
    wrong = [
        np.sum(model.predict_learn_many(X, Y, columns=Y)[2000:] != Y[2000:])
        for model in (PairwiseMultiLabelClassifier(threshold=t) for t in (0.5, "neutral"))
    ]
    assert wrong[0] < wrong[1] / 2
