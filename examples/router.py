"""A router in production, on invented tickets.

It answers where it is sure enough, and hands the rest to people. Their answers come late, and
a queue that gets a wrong ticket bounces it.
"""

import collections
import io
import random

from river import drift

from lpc_stream import Features, Not, PairwiseClassifier, load, save

TOPICS = {
    "cards": "card declined blocked pin contactless expired",
    "delivery": "parcel late courier tracking damaged address",
    "refunds": "refund returned charged twice money invoice",
    "login": "password locked reset account code phone",
}
FILLER = "hello please my the is was not again help today".split()  # noqa: SIM905
DELAY = 30


def tickets(count, draw):
    for number in range(count):
        topic, other = draw.sample(list(TOPICS), 2)
        own = TOPICS[topic].split()
        # Halfway, an app is launched, and half of all tickets cite its error codes.
        if number > count / 2 and draw.random() < 0.5:
            own = [f"{topic[:3]}{n}" for n in range(99)]
        words = draw.choices(own, k=3) + draw.choices(TOPICS[other].split() + FILLER, k=3)
        yield {"body": " ".join(words)}, topic


draw = random.Random(0)
model = PairwiseClassifier(precision=0.95, features=Features(text=["body"]))
watch, waiting, outcomes = drift.ADWIN(), collections.deque(), []

for number, (x, queue) in enumerate(tickets(12_000, draw)):
    answer = model.predict_one(x)
    outcomes.append(answer and answer == queue)
    # A person routes what it does not answer. A queue keeps a ticket, or bounces it.
    feedback = queue if answer in (None, queue) else Not(answer)
    waiting.append((number + DELAY, x, feedback))
    while waiting and waiting[0][0] <= number:
        _, old, label = waiting.popleft()
        watch.update(
            0.0 if isinstance(label, Not) else model.predict_proba_one(old).get(label, 0.0)
        )
        if watch.drift_detected:
            print(f"Ticket {number:,}: the labels have become harder or easier to foresee")
        model.learn_one(old, label)

answered = [outcome for outcome in outcomes if outcome is not None]
print(f"Answered: {len(answered) / len(outcomes):.1%}. Right: {sum(answered) / len(answered):.1%}")

model.rename("delivery", "shipping")
model.learn_one({"body": "my parcel is late"}, "delivery")  # a late label, which counts for the new

# A database or an object store would hold these bytes, and a server load them.
save(model, stored := io.BytesIO())
served = load(io.BytesIO(stored.getvalue()))
print(served.debug_one({"body": "late parcel, no tracking from the courier"}))
