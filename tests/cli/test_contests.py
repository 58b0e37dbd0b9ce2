import csv
import json

import numpy as np
import pytest

from benchmarks.data import streams
from lpc_stream import PairwiseLabelRanker, files, load

pytestmark = pytest.mark.xdist_group("ratings")
NAMES = ["=ada", "Bo $x$", "draw", "dee"]
DUELS = [
    (NAMES[a], NAMES[b], 0.5 if n % 7 == 0 else score)
    for n, (a, b, score) in enumerate(streams.simulated_duels(np.array([2, 1, 0, -1.0]), 300, 0))
]


def log(header="left,right", results=lambda a, b: (b, "tie", a)):
    rows = (f"{a},{b},{results(a, b)[int(2 * score)]}\n" for a, b, score in DUELS)
    return f"{header},winner\n{''.join(rows)}"


@pytest.mark.parametrize(
    ("header", "results"),
    [
        ("left,right", lambda a, b: (b, "tie", a)),
        ("left,right", lambda a, b: ("Right", "TIE", "Left")),
        ("model_a,model_b", lambda a, b: ("model_b", "tie (bothbad)", "model_a")),
        ("one,two", lambda a, b: ("B", "both_bad", "A")),
        ("home_team,away_team", lambda a, b: ("A", "D", "H")),
    ],
)
def test_a_winner_is_a_name_a_side_or_a_tie(read, header, results):
    expected = [[{a, b}] if s == 0.5 else [a, b] if s else [b, a] for a, b, s in DUELS]
    assert read(log(header, results), pair=header) == [({}, y) for y in expected]


def test_the_command_scores_learns_predicts_and_shows_a_leaderboard(command, write, tmp_path):
    path, saved, picture = write(log()), tmp_path / "model", tmp_path / "board.svg"
    model, losses = PairwiseLabelRanker(ties="draw"), []
    for (a, b, score), (x, y) in zip(DUELS, files.read(path, pair="left,right"), strict=True):
        chance = model.preferences_one(x, [a, b]).get((a, b), 0.5)
        losses.append(-score * np.log(chance) - (1 - score) * np.log(1 - chance))
        model.learn_one(x, y)
    found = json.loads(command("evaluate", path, "--pair", "left,right", "--json")[1])["metrics"]
    assert found["log_loss"] == pytest.approx(np.mean(losses))
    assert found["accuracy"] > 0.7

    assert command("learn", path, "--pair", "left,right", "--model", saved)[::2] == (0, "")
    assert load(saved).leaderboard() == model.leaderboard()
    assert json.loads(command("inspect", saved, "--json")[1])["leaderboard"] == model.leaderboard()
    lines = command("inspect", saved, "--plot", picture)[1].splitlines()
    assert [line.split("  ")[-1] for line in lines[-4:]] == NAMES
    assert "Bo $x$" in picture.read_text()

    asked = write("right,left\n=ada,dee\nnobody,dee\n", "asked")
    header, known, unknown = csv.reader(command("predict", asked, "--model", saved)[1].splitlines())
    assert header == ["prediction", "p(left)", "p(right)"]
    assert known[0] == "'=ada"
    assert float(known[2]) == pytest.approx(model.preferences_one({})["=ada", "dee"], rel=1e-5)
    assert unknown[1:] == ["0.5", "0.5"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("dee,draw,Eve", "line 302: column 'winner' has 'Eve', which is neither 'dee' nor 'draw'"),
        ("dee,dee,tie", "line 302: column 'right' has 'dee', who cannot meet"),
        (",dee,tie", "line 302: column 'left' is empty"),
    ],
)
def test_a_bad_duel_is_named(read, row, message):
    with pytest.raises(files.FileError, match=message):
        read(f"{log()}{row}\n", pair="left,right")


RANDOM = np.random.default_rng(0)
CANDIDATES = [(n // 7, *RANDOM.random(2).round(3)) for n in range(1400)]
LIBSVM = "".join(f"{int(4 * p)} qid:{q} 1:{p} 2:{noise} # doc\n" for q, p, noise in CANDIDATES)
TABLE = "q,fit,noise,grade\n" + "".join(
    f"q{q},{p},{noise},{int(4 * p)}\n" for q, p, noise in CANDIDATES
)


@pytest.mark.parametrize(
    ("content", "flags"), [(LIBSVM, []), (TABLE, ["--query", "q"])], ids=["libsvm", "csv"]
)
def test_queries_are_ranked_across_blocks(command, write, tmp_path, content, flags):
    path, saved = write(content), tmp_path / "model"
    found = json.loads(command("evaluate", path, *flags, "--json")[1])
    assert (found["task"], found["examples"]) == ("object ranking", 200)
    assert found["metrics"]["ndcg_at_5"] > 0.98
    assert command("learn", path, *flags, "--model", saved)[::2] == (0, "")
    scores = np.array(command("predict", path, "--model", saved)[1].split()[1:], float)
    assert np.corrcoef(scores, [p for _, p, _ in CANDIDATES])[0, 1] > 0.95
    assert "object ranking" in command("inspect", saved)[1]
    assert "no leaderboard" in command("inspect", saved, "--plot", tmp_path / "a.png")[2]


def test_a_query_is_read_whole_unless_its_column_is_ignored(read):
    x, y = read(LIBSVM)[1]
    assert list(x) == list(y) == list(range(8, 15))
    assert (x[8], y[8]) == (dict(enumerate(CANDIDATES[7][1:], 1)), int(4 * CANDIDATES[7][1]))
    assert len(read(LIBSVM, ignore="qid")) == 1400


def test_rows_that_are_not_grouped_by_query_are_refused(read):
    with pytest.raises(files.FileError, match="sort the file by that column"):
        read("".join(RANDOM.permutation(LIBSVM.splitlines(keepends=True))))
