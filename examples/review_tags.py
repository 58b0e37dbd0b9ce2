"""A tagger in production, on invented notes. People only accept or reject what it suggests."""

import random

from lpc_stream import Features, PairwiseMultiLabelClassifier, Reviewed, metrics

TAGS = ["billing", "delivery", "account", "warranty", "returns", "discount"]
draw = random.Random(0)


def note():
    """Each tag has many words of its own, so a few labelled notes cannot show them all."""
    tags = draw.sample(TAGS, draw.choice([1, 1, 2]))
    words = [f"{tag[:2]}{draw.randrange(60)}" for tag in tags for _ in range(3)]
    return {"body": " ".join([*words, *(f"w{draw.randrange(99)}" for _ in range(4))])}, tags


def report(title):
    score = metrics.MicroF1()
    for x, tags in test:
        score.update(tags, tagger.predict_tags_one(x))
    print(f"{title}: micro-F1 {score.get():.2f}")


test = [note() for _ in range(500)]
tagger = PairwiseMultiLabelClassifier(features=Features(text=["body"]))
for x, tags in (note() for _ in range(100)):
    tagger.learn_one(x, tags)
report("After 100 labelled notes")

for x, tags in (note() for _ in range(3000)):
    suggested = set(tagger.predict_tags_one(x))
    tagger.learn_one(x, Reviewed(accepted=suggested & set(tags), rejected=suggested - set(tags)))
report("After 3,000 reviews")

# A new tag can be suggested from its first day.
tagger.describe("privacy", "gdpr consent erase")
print(tagger.debug_one({"body": "please erase my data"}, among=["privacy", "billing"]))
