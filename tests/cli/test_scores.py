"""Rare classes, the commonest answer, the rolling score, and River's models."""

import itertools
import json

import numpy as np
import pytest
from river import evaluate, linear_model, multiclass, preprocessing
from river.metrics import Accuracy
from scipy import stats
from sklearn import metrics

from lpc_stream import MultipartiteRanker, PairwiseClassifier, load
from lpc_stream.cli.evaluation.two_classes import TwoClassTally
from tests.support import progressive
from tests.support.samples import as_csv

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1503, 2)).round(3)
XS = [{"a": a, "b": b} for a, b in X.tolist()]
RISK = X[:, 0] + RANDOM.normal(size=len(X))
YS = np.where(RISK > 1.7, "$rare$", "usual").tolist()
GRADES = np.digitize(RISK, [0.3, 1.5]).tolist()


def table(ys, **more):
    rows = zip(*X.T.tolist(), *more.values(), ys, strict=True)
    return as_csv([["a", "b", *more, "y"], *(map(str, row) for row in rows)])


def chances(ys, delay=0):
    """Of the rare class, for each row after the first label."""
    model, found = PairwiseClassifier(), []
    for n, x in enumerate(XS):
        found.append(model.predict_proba_one(x).get("$rare$", 0))
        if n >= delay:
            model.learn_one(XS[n - delay], ys[n - delay])
    return np.array(ys[delay + 1 :]) == "$rare$", np.array(found[delay + 1 :])


def assert_as_sklearn(found, truths, scores):
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(truths, scores), abs=1e-4)
    expected = metrics.average_precision_score(truths, scores)
    assert found["average_precision"] == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def report(write, command):
    def report(content, *flags):
        status, out, err = command("evaluate", write(content), "--json", *flags)
        assert status == 0, err
        return json.loads(out)

    return report


@pytest.mark.parametrize("delay", [0, 100])
@pytest.mark.parametrize("first", ["usual", "$rare$"])
def test_two_classes_have_scikit_learns_auc_and_average_precision(report, first, delay):
    ys = [*[first] * 2, *YS[2:]]
    found, (truths, scores) = report(table(ys), "--delay", delay), chances(ys, delay)
    assert_as_sklearn(found["metrics"], truths, scores)
    assert found["rarer_class"] == {"label": "$rare$", "share": pytest.approx(truths.mean())}
    assert found["commonest"] == {
        "answer": "usual",
        "metrics": {"accuracy": pytest.approx(1 - truths.mean())},
    }


@pytest.mark.parametrize(
    "flags", ["", "--learner forest", "--learner blend", "--set precision=0.9"]
)
def test_blocks_and_single_examples_give_the_same_scores(report, flags):
    by_blocks = report(table(YS), *flags.split())["metrics"]
    by_examples = report(table(YS), *flags.split(), "--probabilities")["metrics"]
    assert by_blocks == pytest.approx({name: by_examples[name] for name in by_blocks}, abs=1e-4)


def test_a_saved_model_has_them_too(report, command, write, tmp_path):
    command("learn", write(table(YS)), "--model", path := tmp_path / "model")
    scores = [each["$rare$"] for each in map(load(path).predict_proba_one, XS)]
    found = report(table(YS), "--model", path)
    assert found["unscored"] == 0
    assert_as_sklearn(found["metrics"], np.array(YS) == "$rare$", scores)


@pytest.mark.parametrize("digits", [1, 15])
def test_the_histogram_keeps_ties_and_tiny_probabilities(digits):
    random, tally = np.random.default_rng(1), TwoClassTally()
    scores = 1 / (1 + np.exp(-random.normal(-12, 3, 300_000).round(digits)))
    truths = random.random(len(scores)) < scores
    tally.add(truths.tolist(), True, scores)
    assert_as_sklearn(tally.metrics, truths, scores)


@pytest.mark.parametrize("ys", [[*YS[:-1], "third"], ["usual"] * len(YS)], ids=["three", "one"])
def test_other_numbers_of_classes_have_none(report, ys):
    content = "".join(json.dumps(x | {"y": y}) + "\n" for x, y in zip(XS, ys, strict=True))
    found = report(content, "--target", "y")
    assert list(found["metrics"]) == ["accuracy", "macro_f1"]
    assert "rarer_class" not in found


def test_a_refused_row_of_two_classes_leaves_no_trace(report):
    lines = [json.dumps(x | {"y": y}) + "\n" for x, y in zip(XS, YS, strict=True)]
    bad = '{"a": 1, "b": 2, "y": "third"}\n'
    flags = "--skip-bad-rows", "--set", "max_labels=2", "--compare"
    found, clean = (
        report("".join([*lines[:900], bad, *lines[900:]]), *flags),
        report("".join(lines)),
    )
    assert (found["skipped"], found["examples"], found["labels"]) == (1, len(XS), 2)
    assert found["metrics"] == clean["metrics"]
    assert found["river"]["model"] == "logistic regression"


def test_reliability_is_for_the_rarer_class_in_bins_of_equal_count(report, tmp_path):
    found = report(table(YS), "--reliability", tmp_path / "r.svg")["reliability"]
    truths, scores = chances(YS)
    assert [each["examples"] for each in found] == pytest.approx([len(truths) / 10] * 10, abs=2)
    ends = np.cumsum([each["examples"] for each in found], dtype=int)
    for each, rows in zip(found, np.split(np.argsort(scores), ends[:-1]), strict=True):
        assert each["probability"] == pytest.approx(scores[rows].mean(), rel=1e-3)
        assert each["frequency"] == pytest.approx(truths[rows].mean())
    assert "probability of '$rare$'" in (tmp_path / "r.svg").read_text()


def test_the_report_names_what_it_counted_apart(command, write):
    out = command("evaluate", write(table(YS)), "--delay", 1000)[1]
    said = {line[:17].strip(): line[18:] for line in out.splitlines()}
    share = YS[1001:].count("$rare$") / 502
    assert said["unscored"] == "1,001, before the first label"
    assert said["rarer class"] == f"'$rare$', {share:.2%}"
    assert said["commonest answer"] == f"'usual', with accuracy {1 - share:.4f}"
    assert float(said["ROC AUC"]) > float(said["average precision"]) > share


def assert_curve(curve, score):
    """`score` takes a slice of the rows."""
    ends = [point["examples"] for point in curve["points"]]
    assert 100 <= len(ends) <= 201
    assert (ends[-1], curve["window"]) == (len(XS), ends[10] - ends[0])
    for point, start in zip(curve["points"], [1] * 10 + ends, strict=False):
        assert point["cumulative"] == score(slice(1, point["examples"]))
        assert point["rolling"] == score(slice(start, point["examples"]))


@pytest.mark.parametrize("ys", [YS, list(map(str, GRADES))], ids=["two", "three"])
def test_the_curve_has_a_cumulative_and_a_rolling_score(report, tmp_path, ys):
    hits = np.array(progressive(PairwiseClassifier(), XS, ys)) == ys
    curve = report(table(ys), "--plot", tmp_path / "curve.svg")["curve"]
    assert_curve(curve, lambda rows: pytest.approx(hits[rows].mean()))
    assert f"accuracy of the last {curve['window']}" in (tmp_path / "curve.svg").read_text()


def test_the_c_index_rolls_too(report):
    scores = progressive(MultipartiteRanker(order=[0, 1, 2]), XS, GRADES)

    found = report(table(GRADES), "--order", "0..2", "--estimator", "multipartite")
    before, *_, last = found["curve"]["points"][-11:]
    somers = stats.somersd(GRADES[before["examples"] :], scores[before["examples"] :]).statistic
    assert last["rolling"] == pytest.approx((1 + somers) / 2, abs=0.01)
    assert last["cumulative"] == pytest.approx(found["metrics"]["c_index"], abs=1e-3)
    assert found["commonest"] == {"answer": None, "metrics": {"c_index": 0.5}}


def commonest(found):
    """It also checks that the curve ends at the main metric."""
    [(metric, score)] = found["commonest"]["metrics"].items()
    assert metric == found["curve"]["metric"] == next(iter(found["metrics"]))
    assert found["curve"]["points"][-1]["cumulative"] == pytest.approx(found["metrics"][metric])
    return found["commonest"]["answer"], pytest.approx(score)


def test_the_commonest_grade(report):
    assert commonest(report(table(GRADES), "--order", "0..2")) == ("0", np.mean(GRADES[1:]))


def test_the_commonest_tags_are_the_best_constant_answer(report):
    Y = np.column_stack([RISK > 0, X[:, 1] > 0.3, RISK > 2]).astype(int)
    scores = {
        chosen: metrics.f1_score(Y[1:], [chosen] * (len(Y) - 1), average="micro")
        for chosen in itertools.product([0, 1], repeat=3)
    }
    found = report(table(Y[:, 2], p=Y[:, 0], q=Y[:, 1]), "--tags", "p,q,y")
    assert commonest(found) == (["p", "q"], max(scores.values()))


def test_the_usual_ranking(report):
    places = np.argsort(np.argsort(np.column_stack([X[:, 0] + 1, X[:, 1], RISK - 1])))
    tau = np.mean([stats.kendalltau(row, [2, 1, 0]).statistic for row in places[1:]])
    found = report(
        table(places[:, 2] + 1, p=places[:, 0] + 1, q=places[:, 1] + 1), "--ranks", "p..y"
    )
    assert commonest(found) == (["y", "q", "p"], tau)


def test_a_long_stream_of_rankings_is_sampled_throughout(report, monkeypatch):
    monkeypatch.setattr("lpc_stream.cli.evaluation.tallies._SAMPLE_SIZE", 300)
    found = report(table(["p>q"] * 376 + ["q>p"] * 1127))["commonest"]
    assert found == {"answer": ["q", "p"], "metrics": {"kendall_tau": pytest.approx(0.5, abs=0.15)}}


def test_queries_are_compared_with_a_tie(report):
    grades = np.reshape(GRADES, (-1, 9))[1:]
    found = report(table(GRADES, q=np.arange(len(X)) // 9), "--query", "q")
    assert commonest(found) == (None, metrics.ndcg_score(grades, np.zeros(grades.shape), k=10))


def test_duels_are_compared_with_the_first_sides_rate_if_they_have_sides(report):
    duels = "home,away,winner\n" + "ann,bob,ann\nbob,ann,bob\ncy,ann,ann\nbob,cy,bob\n" * 10
    rate, loss = 29 / 39, stats.entropy([29, 10])
    assert commonest(report(duels, "--pair", "home,away")) == (rate, loss)
    winner_first = "won,lost\n" + "ann,bob\nbob,cy\n" * 10
    found = report(winner_first, "--pair", "won,lost", "--target", "won")
    assert commonest(found) == (0.5, np.log(2))


@pytest.mark.parametrize("flags", [[], ["--probabilities"]])
@pytest.mark.parametrize("classes", [2, 3])
def test_rivers_baseline_is_its_usual_pipeline(report, classes, flags):
    ys, model = np.minimum(GRADES, classes - 1).tolist(), linear_model.LogisticRegression()
    model = preprocessing.StandardScaler() | (
        model if classes == 2 else multiclass.OneVsRestClassifier(model)
    )
    expected = evaluate.progressive_val_score(zip(XS, ys, strict=True), model, Accuracy()).get()
    found = report(table(ys), "--compare", *flags)["river"]["metrics"]
    # River also scores a logistic regression's guess at the first row.
    assert found["accuracy"] == pytest.approx(expected, abs=1 / len(XS))
    assert found.get("roc_auc", 0) > 0.75 or classes == 3


def test_river_takes_a_late_third_class_and_is_spared_the_ids(report):
    ys, ids = [*YS[:1400], *["third"] * 103], [f"u{n * 7919:x}" for n in range(len(X))]
    found, plain = (report(table(ys, **more), "--compare") for more in ({"user": ids}, {}))
    assert found["river"]["model"] == "one-vs-rest logistic"
    assert found["river"]["metrics"] == plain["river"]["metrics"]


def test_text_is_compared_with_naive_bayes_unless_it_has_numbers(report):
    rows = [(f'"about my {["card", "parcel"][n % 2]}, case {n}"', f"{n % 2}") for n in range(99)]
    found = report(as_csv([("body", "y"), *rows]), "--compare")["river"]
    assert found["model"] == "naive Bayes"
    assert found["metrics"]["roc_auc"] > 0.9
    with_numbers = as_csv([("n", "body", "y"), *(("-1.5", *row) for row in rows)])
    assert report(with_numbers, "--compare")["river"]["model"] == "logistic regression"
