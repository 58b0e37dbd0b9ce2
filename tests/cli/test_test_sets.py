"""Testing a saved model, several passes, and columns that are kept."""

import csv
import json

import numpy as np
import pytest
from sklearn import metrics

from lpc_stream import load, save
from tests.support import snapshot, table, tag_sets

XS, YS = table(rows=900, labels=6, features=3)
TAGS = [sorted(map(str, tags)) for tags in tag_sets(YS)]
ROWS = [{f"f{n}": value for n, value in x.items()} for x in XS]


@pytest.fixture
def files(write, tmp_path):
    def files(targets):
        lines = [json.dumps(x | {"y": y}) + "\n" for x, y in zip(ROWS, targets, strict=True)]
        train, test = write("".join(lines[:600]), "train"), write("".join(lines[600:]), "test")
        return train, test, tmp_path / "model"

    return files


def result_of(command, *arguments):
    status, output, errors = command("evaluate", *arguments, "--json")
    assert (status, errors) == (0, "")
    return json.loads(output)


@pytest.mark.parametrize("flags", [[], ["--probabilities"]])
def test_a_saved_model_is_tested_and_learns_nothing(files, command, flags):
    train, test, path = files(YS)
    command("learn", train, "--model", path)
    before, answers = path.read_bytes(), load(path).predict_many(ROWS[600:])
    found = result_of(command, test, "--model", path, "--per-label", *flags)
    assert path.read_bytes() == before
    assert found["metrics"]["accuracy"] == pytest.approx(np.mean(answers == YS[600:]))
    expected = metrics.classification_report(YS[600:], answers, output_dict=True)
    assert len(found["per_label"]) == 6
    for label, own in found["per_label"].items():
        assert own == pytest.approx({name: expected[label][name] for name in own})
    table = command("evaluate", test, "--model", path, "--per-label")[1].splitlines()[-7:]
    assert table[0].split() == ["label", "precision", "recall", "support"]
    assert sum(int(line.split()[-1]) for line in table[1:]) == 300


def test_a_test_set_may_have_former_names(files, command):
    train, test, path = files(YS)
    command("learn", train, "--model", path)
    before = result_of(command, test, "--model", path)["metrics"]
    (model := load(path)).rename(0, "zero")
    save(model, path)
    assert result_of(command, test, "--model", path)["metrics"] == pytest.approx(before)


def test_tags_have_a_precision_at_1_3_and_5(files, command):
    train, test, path = files(TAGS)
    command("learn", train, "--model", path)
    model, found = load(path), result_of(command, test, "--model", path, "--per-label")
    for k in (1, 3, 5):
        rows = zip(ROWS[600:], TAGS[600:], strict=True)
        hits = [tag in tags for x, tags in rows for tag in model.rank_one(x, top=k)]
        assert found["metrics"][f"precision_at_{k}"] == pytest.approx(np.mean(hits))
    assert found["per_label"]["group 1"]["support"] == sum("group 1" in own for own in TAGS[600:])
    by_blocks, by_examples = (result_of(command, test, *more) for more in ([], ["--compare"]))
    assert by_blocks["metrics"] == pytest.approx(by_examples["metrics"])


def test_the_share_answered_is_reported_with_its_accuracy(files, command):
    train, _, _ = files(YS)
    found = result_of(command, train, "--set", "precision=0.9")["metrics"]
    assert 0.1 < found["answered"] < 0.9
    assert found["answered"] * found["answered_accuracy"] == pytest.approx(found["accuracy"])
    assert "answered" not in result_of(command, train)["metrics"]


@pytest.mark.parametrize("shuffles", [[[], []], [["--shuffle", 4], ["--shuffle", 5]]])
def test_two_passes_are_two_runs(files, command, tmp_path, shuffles):
    train, _, path = files(YS)
    command("learn", train, "--model", path, "--passes", 2, *shuffles[0])
    for shuffle in shuffles:
        command("learn", train, "--model", tmp_path / "twice", *shuffle)
    assert snapshot(load(path)) == snapshot(load(tmp_path / "twice"))


@pytest.mark.parametrize("flags", [[], ["--shuffle", 4]])
def test_further_passes_teach_a_taggers_pairs_and_not_its_thresholds(files, command, flags):
    train, _, path = files(TAGS)
    learned = []
    for passes in (1, 3):
        path.unlink(missing_ok=True)
        command("learn", train, "--model", path, "--passes", passes, *flags)
        model = load(path)._engine.model
        learned.append([part.export_tables(model.shape) for part in (model.task, model.state)])
    (thresholds, pairs), (later_thresholds, later_pairs) = learned
    np.testing.assert_equal(later_thresholds, thresholds)
    assert not all(np.array_equal(later_pairs[key], pairs[key]) for key in pairs)
    assert thresholds["thresholds.shared"]["examples"] == 600


def test_kept_columns_come_first_and_stay_text(files, command, write):
    train, _, path = files(YS)
    command("learn", train, "--model", path)
    new = write('Id,f0,f1,f2,note\n007,1,2,3,"=1,2"\n008,x,2,3,\n')
    flags = "predict", new, "--model", path, "--keep", "id,note", "--skip-bad-rows"
    answer = load(path).predict_one({"f0": 1, "f1": 2, "f2": 3})
    assert list(csv.reader(command(*flags)[1].splitlines())) == [
        ["Id", "note", "prediction"],
        ["007", "'=1,2", str(answer)],
        ["008", "", ""],
    ]
    first = command(*flags, "--output", "jsonl")[1].splitlines()[0]
    assert json.loads(first) == {"Id": "007", "note": "=1,2", "prediction": answer}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "FILE", "--delay", 1], "nothing is learned; leave out --delay"),
        (["evaluate", "FILE", "--learner", "forest"], "other settings than --learner"),
        (["learn", "-", "--passes", 2], "a pipe"),
        (["predict", "FILE", "--keep", "id"], "no column 'id' for --keep"),
    ],
)
def test_flags_that_cannot_hold_are_refused(files, command, arguments, message):
    train, _, path = files(YS)
    command("learn", train, "--model", path)
    status, _, errors = command(*(train if a == "FILE" else a for a in arguments), "--model", path)
    assert status == 1
    assert message in errors
