import json
import math

import pytest

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from tests.support import every_model, table, texts, train, without_parts

TEXT = Features(text=["body"])
BODIES = [{"body": "my card was declined"}, {"body": "my parcel is late"}] * 30


@every_model
def test_every_model_explains_its_answer(task, learner):
    xs, ys = table(rows=300)
    model = task.estimator(learner)
    assert not model.explain_one(xs[0])
    train(model, xs, task.targets(ys))
    if isinstance(model, PairwiseMultiLabelClassifier):
        model.min_tags = 1
    found = model.explain_one(xs[0])
    if isinstance(model, PairwiseMultiLabelClassifier):
        assert [each["winner"] for each in found] == model.predict_tags_one(xs[0])
        found = found[0]
        probability = model.predict_proba_one(xs[0])[found["winner"]][True]
        assert found["probability"] == pytest.approx(probability)
    else:
        assert [found["winner"], found["runner_up"]] == model.rank_one(xs[0], top=2)
    assert json.loads(json.dumps(found)) == found
    assert sum(found["features"].values()) + found["rest"] == pytest.approx(found["margin"])
    sizes = list(map(abs, found["features"].values()))
    assert sizes == sorted(sizes, reverse=True)


def test_a_features_part_is_what_the_margin_loses_without_it():
    xs, ys = table(rows=300, labels=2)
    model = train(PairwiseClassifier(learners.AROW(), features=Features(scale=False)), xs, ys)
    found = model.explain_one(xs[0])
    pair = found["winner"], found["runner_up"]
    assert found["probability"] == pytest.approx(model.predict_proba_one(xs[0])[pair[0]], abs=1e-4)
    assert found["probability"] == pytest.approx(1 / (1 + math.exp(-found["margin"])))
    for name, part in found["features"].items():
        without = model.explain_one(xs[0] | {int(name): 0})
        margin = without["margin"] if without["winner"] == pair[0] else -without["margin"]
        assert found["margin"] - margin == pytest.approx(part, abs=1e-4)


def test_a_change_in_one_column_moves_the_margin_by_the_change_in_its_part():
    xs, ys = table(rows=600, labels=2)
    model = without_parts(train(PairwiseClassifier(), xs, ys))
    found = model.explain_one(xs[0])
    for name, part in found["features"].items():
        other = model.explain_one(xs[0] | {int(name): xs[0][int(name)] + 0.3})
        assert other["winner"] == found["winner"]
        moved = other["features"][name] - part
        assert 0 != moved == pytest.approx(other["margin"] - found["margin"], abs=1e-4)


def test_words_get_the_credit_of_their_pairs_and_pieces():
    xs = [{"body": f"{x['body']} {n}"} for n, x in enumerate(BODIES)]
    model = train(PairwiseClassifier(features=TEXT), xs, ["cards", "post"] * 30)
    found = model.explain_one({"body": "My parcels"})
    assert (found["winner"], found["runner_up"]) == ("post", "cards")
    assert set(found["features"]) == {"body: 'parcels'", "body: 'my'"}
    assert found["features"]["body: 'parcels'"] > 1
    lines = model.debug_one({"body": "My parcels"}).splitlines()
    assert lines[0].startswith("'post' wins")
    assert lines[1].startswith("'post' beats 'cards'")
    name, part = next(iter(found["features"].items()))
    assert lines[2].split() == [f"{part:+.2f}", *name.split()]


def test_each_chosen_tag_is_shown_with_its_reasons():
    model = train(PairwiseMultiLabelClassifier(features=TEXT), BODIES, [["cards"], ["post"]] * 30)
    headline, line = model.debug_one({"body": "my parcel"}).splitlines()
    assert headline.startswith("Chosen: ['post']")
    assert line.startswith("  'post' (")
    assert line.split(")  ")[1].startswith("body: 'parcel' +")


def test_a_report_is_short_whatever_the_model():
    xs, ys = texts(rows=1500, labels=77)
    x = dict.fromkeys(range(500), 1.0)
    tagger = train(PairwiseMultiLabelClassifier(min_tags=50), xs, [[y] for y in ys])
    for model in (train(PairwiseClassifier(), xs, ys), tagger):
        assert 10 < len(model.debug_one(x).splitlines()) <= 30


def test_one_label_has_no_rival():
    found = train(PairwiseClassifier(), [{"a": 1}], ["only"]).explain_one({"a": 1})
    assert (found["winner"], found["runner_up"], found["probability"]) == ("only", None, 1)
