"""The commands on rankings, grades, hierarchies and probabilities."""

import json

import pytest
from river import evaluate

from lpc_stream import PairwiseLabelRanker, PlackettLuceClassifier, TopK, files, metrics
from tests.support import progressive
from tests.support.samples import CSV, XS, YS, as_csv

ORDERS = [sorted(x, key=x.get) for x in XS]
CELLS = [list(map(str, x.values())) for x in XS]
AS_CELLS = as_csv(
    [
        ["c0", "c1", "c2", "order"],
        *([*c, ">".join(o).upper()] for c, o in zip(CELLS, ORDERS, strict=True)),
    ]
)
AS_COLUMNS = as_csv(
    [["c0", "c1", "c2", "L0", "L1", "L2"]]
    + [
        [*c, *(str(o.index(name) + 1) for name in XS[0])]
        for c, o in zip(CELLS, ORDERS, strict=True)
    ]
)
GRADED = "hours,mark\n" + "1,poor\n5,fair\n9,good\n" * 30
TREE = "@relation r\n@attribute a real\n@attribute class hierarchical 1,1/1,1/2,2,2/1\n@data\n"
TREE += "1,1@1/1\n5,1@1/2\n9,2@2/1\n" * 30


@pytest.fixture
def report(write, command):
    return lambda content, *flags: json.loads(
        command("evaluate", write(content), "--json", *flags)[1]
    )


def test_paths_are_classes_and_flags_overrule_the_guess(write):
    def first(rows, **flags):
        return next(files.read(write("n,r\n" + "".join(f"1,{row}\n" for row in rows)), **flags))[1]

    paths = ["Home > Kitchen", "Toys > Books", "Books > Other", "Home > Kitchen > Other"]
    assert first(paths) == first(paths, target="r") == "Home > Kitchen"
    assert first(paths, ranks="r") == ["Home", "Kitchen"]
    assert first(["a>b", "c>b>a"]) == first(["a>b", "a>b"]) == ["a", "b"]
    assert first(["a>b", "b>a"], target="r", categorical="r") == "a>b"


def test_rankings_are_read_with_ties_gaps_and_tops(write):
    cells = files.read(write("n,r\n1,a > b=c\n1,c>a>...\n"))
    assert [y for _, y in cells] == [["a", {"b", "c"}], TopK(["c", "a"])]
    columns = files.read(write("n,a,b,c\n1,2,1,2\n1,?,5,3\n"), ranks="a..c")
    assert [y for _, y in columns] == [["b", {"a", "c"}], ["c", "b"]]
    assert next(files.read(write("n,income\n1,>50K\n2,<=50K\n3,>50K\n")))[1] == ">50K"


@pytest.mark.parametrize("content", [AS_CELLS, AS_COLUMNS], ids=["cells", "columns"])
def test_a_file_of_rankings_gives_the_librarys_tau(report, content):
    tau = metrics.KendallTau()
    predictions = progressive(PairwiseLabelRanker(), XS, ORDERS)
    for y, prediction in zip(ORDERS[1:], predictions[1:], strict=True):
        tau.update(y, prediction)
    result = report(content)
    assert (result["task"], result["labels"]) == ("label ranking", 3)
    assert result["metrics"]["kendall_tau"] == pytest.approx(tau.get())


@pytest.mark.parametrize(
    ("content", "flags", "metric", "query", "answer"),
    [
        (AS_CELLS, ["--estimator", "plackett-luce"], "spearman", "9,-9,0", "C1>C2>C0"),
        (GRADED, ["--order", "poor,fair,good"], "grade_error", "5", "fair"),
        (
            GRADED,
            ["--order", "poor,fair,good", "--estimator", "multipartite"],
            "c_index",
            "9",
            "0.9",
        ),
        (TREE, [], "tree_distance", "9", "2/1"),
    ],
    ids=["ranking", "grades", "instances", "tree"],
)
def test_each_task_evaluates_learns_and_predicts(
    report, command, write, content, flags, metric, query, answer
):
    assert metric in report(content, *flags)["metrics"]
    model = write(content).with_name("model")
    for _ in range(2):
        assert command("learn", write(content), "--model", model, *flags)[0] == 0
    assert command("predict", write(query), "--model", model)[1].split()[1].startswith(answer)
    assert command("inspect", model)[0] == 0


def test_a_grade_outside_the_order_names_its_line(command, write):
    _, _, err = command("evaluate", write(GRADED), "--order", "poor,good")
    assert "line 3: column 'mark' has the grade 'fair', which --order does not list" in err


def test_probabilities_are_judged_and_drawn_on_request(report, tmp_path):
    flags = ["--estimator", "plackett-luce", "--reliability", tmp_path / "r.svg", "--compare"]
    found = report(CSV, *flags)["metrics"]
    brier = evaluate.progressive_val_score(
        zip(XS, YS, strict=True), PlackettLuceClassifier(), metrics.BrierScore()
    )
    assert found["brier_score"] == pytest.approx(brier.get())
    assert f"error {found['calibration_error']:.3f}" in (tmp_path / "r.svg").read_text()
