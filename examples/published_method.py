"""Calibrated label ranking as published: a perceptron for each pair, a neutral label, QWeighted."""

import statistics

from river import datasets

from lpc_stream import PairwiseMultiLabelClassifier, learners, metrics

model = PairwiseMultiLabelClassifier(learner=learners.Perceptron(), threshold="neutral")
metric, asked = metrics.MicroF1(), []
for x, y in datasets.Yeast():
    metric.update(y, model.predict_one(x))
    asked.append(len(model.trace_one(x)))
    model.learn_one(x, y)

tags = len(model.labels)
print(metric)
print(f"Asked on average: {statistics.mean(asked):.1f} of {tags * (tags + 1) // 2} pairs\n")
print(model.debug_one(x))
