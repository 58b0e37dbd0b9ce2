"""Choose the action of least expected cost, and hand doubtful cases to a person."""

from river import datasets

from lpc_stream import PairwiseClassifier

PERSON_COST = 1.0


def cost(chosen, true):
    """Taking a window for anything else is dear."""
    return 0 if chosen == true else 20 if true == "window" else 4


model = PairwiseClassifier()
routed = likeliest = handed_over = 0
for count, (x, y) in enumerate(datasets.ImageSegments(), 1):  # noqa: B007
    probabilities = model.predict_proba_one(x)
    expected = {
        label: sum(p * cost(label, true) for true, p in probabilities.items())
        for label in probabilities
    }
    best = min(expected, key=expected.get, default=None)
    if best is None or expected[best] > PERSON_COST:
        routed += PERSON_COST
        handed_over += 1
    else:
        routed += cost(best, y)
    likeliest += cost(model.predict_one(x), y)
    model.learn_one(x, y)

print(f"Mean cost by the likeliest label: {likeliest / count:.2f}")
print(f"Mean cost by least expected cost: {routed / count:.2f}")
print(f"Handed to a person: {handed_over / count:.0%}")
