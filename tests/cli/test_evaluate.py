import json
import sys

import numpy as np
import pytest
from river import evaluate
from river.metrics import Accuracy
from sklearn.metrics import f1_score

from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, learners, metrics
from tests.support import progressive, tag_sets
from tests.support.samples import ARFF, CSV, HEADER, JSONL, LIBSVM, PARQUET, ROWS, XS, YS, as_csv


def accuracy(model, xs, ys):
    return evaluate.progressive_val_score(zip(xs, ys, strict=True), model, Accuracy()).get()


@pytest.fixture
def run(write, command):
    return lambda content, *flags: command("evaluate", write(content), *flags)


@pytest.fixture
def report(run):
    def report(content, *flags):
        status, out, err = run(content, "--json", *flags)
        assert (status, err) == (0, "")
        return json.loads(out)

    return report


@pytest.mark.parametrize("content", [CSV, LIBSVM, JSONL, ARFF, PARQUET], ids=len)
def test_every_format_gives_the_librarys_scores(report, content):
    result, predictions = report(content), progressive(PairwiseClassifier(), XS, YS)
    macro_f1 = f1_score(YS[1:], predictions[1:], labels=list(set(YS)), average="macro")
    assert result["metrics"] == {
        "accuracy": accuracy(PairwiseClassifier(), XS, YS),
        "macro_f1": pytest.approx(macro_f1),
    }
    assert (result["task"], result["examples"], result["labels"]) == ("classification", 120, 5)
    assert result["unscored"] == 1
    assert result["examples_per_second"] > 0


@pytest.mark.parametrize("flags", [[], ["--compare"]])
def test_tagging_gives_the_librarys_metrics(report, flags):
    ys = [set(map(str, tags)) for tags in tag_sets([int(y[-1]) for y in YS])]
    rows = [[*row[:3], "|".join(tags)] for row, tags in zip(ROWS, ys, strict=True)]
    result = report(as_csv([HEADER, *rows]), "--tag-separator", "|", *flags)
    expected = {"micro_f1": metrics.MicroF1(), "example_f1": metrics.ExampleF1()}
    expected |= {"macro_f1": metrics.MacroF1(), "exact_match": metrics.ExactMatch()}
    predictions = progressive(PairwiseMultiLabelClassifier(), XS, ys)
    wrong = 0
    for y, prediction in zip(ys[1:], predictions[1:], strict=True):
        wrong += len(y ^ {tag for tag in prediction if prediction[tag]})
        for metric in expected.values():
            metric.update(y, prediction)
    assert (result["task"], result["labels"]) == ("tagging", 8)
    found = {name: own for name, own in result["metrics"].items() if "precision" not in name}
    assert found == pytest.approx(
        {name: metric.get() for name, metric in expected.items()}
        | {"hamming_loss": wrong / (119 * 8)}
    )


def test_shuffle_is_numpys_permutation(report):
    order = np.random.default_rng(3).permutation(120)
    expected = accuracy(PairwiseClassifier(), [XS[n] for n in order], [YS[n] for n in order])
    assert report(CSV, "--shuffle", "3")["metrics"]["accuracy"] == expected


def test_flags_choose_the_learner_and_its_settings(report):
    model = PairwiseClassifier(learners.Perceptron(averaged=True), voting="weighted")
    flags = ["--learner", "perceptron", "--set", "averaged=true", "--set", "voting=weighted"]
    assert report(CSV, *flags)["metrics"]["accuracy"] == accuracy(model, XS, YS)


def test_river_runs_beside_us_and_both_are_drawn(report, tmp_path):
    result = report(CSV, "--compare", "--plot", tmp_path / "curve.svg")
    theirs = result["river"]["metrics"]["accuracy"]
    assert result["metrics"] == report(CSV)["metrics"]
    assert result["river_strong"]["model"] == "AMF forest"
    assert 0.5 < result["river_strong"]["metrics"]["accuracy"] != theirs
    assert 0.5 < theirs != result["metrics"]["accuracy"]
    assert f"River, one-vs-rest logistic: {theirs:.3f}" in (tmp_path / "curve.svg").read_text()


def test_a_plot_without_matplotlib_fails_before_the_work(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = run(CSV, "--plot", "curve.png")
    assert (status, out) == (1, "")
    assert "needs matplotlib" in err


def test_it_says_what_it_took_the_file_for(run):
    rows = "".join(f'"about my {["card", "parcel"][n % 2]}, case {n}",{n % 2}\n' for n in range(99))
    _, out, _ = run(f"body,queue\n{rows}")
    said = dict(line.split(maxsplit=1) for line in out.splitlines())
    assert said["file"].endswith("(CSV with commas, header on line 1)")
    assert (said["task"], said["target"]) == ("classification", "column 'queue'")
    assert said["features"] == "text 'body'"
    assert float(said["accuracy"]) > 0.9


@pytest.mark.parametrize(
    ("content", "warning", "remedy"),
    [
        ("n,y\n" + "".join(f"{3 * n},{n % 2}\n" for n in range(150)), "an id", ["--ignore", "n"]),
        (as_csv(sorted(ROWS, key=lambda row: row[3])), "sorted by class", ["--shuffle", "0"]),
    ],
    ids=["counter", "sorted"],
)
def test_a_warning_is_one_line_with_its_remedy(run, content, warning, remedy):
    status, _, err = run(content)
    assert (status, err.count("\n")) == (0, 1)
    assert warning in err
    assert remedy[0] in err
    assert run(content, *remedy)[::2] == (0, "")


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (CSV + "1,2\n", [], "data, line 122: found 2 values"),
        (CSV, ["--target", "label"], "data: there is no column 'label' for --target"),
        (CSV, ["--set", "max_labels=2"], "raise it with --set max_labels=N"),
        (CSV + "1,2,3,new\n", ["--set", "max_labels=5"], "data, line 122: the new label 'new'"),
        (CSV + "1,2,3,new\n" * 3, ["--set", "max_labels=5", "--delay", "2"], "line 122: the new"),
        (CSV, ["--set", "covariance=tied"], "--set names 'covariance'; with this --learner"),
        (CSV, ["--set", "max_memory=much"], "max_memory is 'much'"),
        (CSV, ["--encoding", "none"], "no text encoding 'none'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_an_error_is_one_line(run, content, flags, message):
    status, out, err = run(content, "--json", *flags)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_a_missing_file(command, tmp_path):
    status, _, err = command("evaluate", tmp_path / "absent.csv")
    assert status == 1
    assert "absent.csv: No such file" in err


def test_skipped_rows_are_counted_and_leave_no_trace(run, report):
    bad = [["1", "2"], ["x", "2", "3", "class1"], ["1", "2", "3", "sixth"]]
    content = as_csv([HEADER, *ROWS[:60], *bad, *ROWS[60:]])
    _, out, err = run(content, "--json", "--skip-bad-rows", "--set", "max_labels=5")
    assert (json.loads(out)["skipped"], json.loads(out)["metrics"]) == (3, report(CSV)["metrics"])
    assert all(f"line {line}:" in err for line in (62, 63, 64))
    assert err.endswith("3 bad rows were skipped\n")


def test_the_demo_shows_us_beside_river(command, monkeypatch):
    monkeypatch.setattr("lpc_stream.cli.commands.demo._ROUNDS", 1)
    status, out, _ = command("demo")
    _, classes, texts, tags = out.split("\n\n")
    assert status == 0
    assert all(name in classes for name in ("lpc-stream, default", "AMF"))
    assert tags.startswith("Yeast")
    assert texts.startswith("Raw text")
    for comparison in (classes, texts, tags):
        _, default, *_, river, _ = comparison.splitlines()
        assert river.startswith("River")
        assert float(default.split()[-3]) > float(river.split()[-3]) + 0.02
