import csv
import json
import re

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


def table(header, cells):
    """`cells` gives a duel's further cells from the first's score, and a number that varies."""
    rows = (f"{a},{b},{cells(score, n % 3)}\n" for n, (a, b, score) in enumerate(DUELS))
    return f"{header}\n{''.join(rows)}"


def goals(score, more, between=","):
    return f"{more + (score == 1)}{between}{more + 2 * (score == 0)}"


def flags(score, _more):
    return f"{int(score == 1)},{int(score == 0)},{int(score == 0.5)}"


RESULTS = [
    ("White,Black,Result", lambda s, _: {1: "1-0", 0: "0-1", 0.5: "1/2-1/2"}[s], None),
    ("White,Black,end", lambda s, _: {1: "1–0", 0: "0–1", 0.5: "½–½"}[s], None),
    ("home,away,score", lambda s, n: goals(s, n, " : "), None),
    ("white,black,end", lambda s, _: ["Black wins", "Drawn", "White wins"][int(2 * s)], None),
    ("one,two,outcome", lambda s, _: s, None),
    ("team,opponent,result", lambda s, _: "LDW"[int(2 * s)], None),
    ("home_team,away_team,home_score,away_score", goals, None),
    ("team1,team2,score2,score1", lambda s, n: goals(1 - s, n), "score2,score1"),
    ("HomeTeam,AwayTeam,FTAG,FTHG", lambda s, n: goals(1 - s, n), "FTHG,FTAG"),
    ("HomeTeam,AwayTeam,FTHG,FTAG,FTR", lambda s, n: f"{goals(s, n)},{'ADH'[int(2 * s)]}", None),
    ("model_a,model_b,winner_model_a,winner_model_b,winner_tie", flags, None),
    ("model_a,model_b,winner_model_a,winner_model_b,winner_tie", flags, "winner_model_b"),
    ("a,b,a_won,b_won,draw", lambda s, n: flags(s, n).replace("0", ""), "a_won,b_won"),
    ("white,black,white_score", lambda s, _: f"{s:e}", None),
    ("white,black,white_score", lambda s, _: s, None),
    ("left,right,winner,loser", lambda s, _: ["b,a", "tie,tie", "a,b"][int(2 * s)], "loser"),
]


@pytest.mark.parametrize(("header", "cells", "target"), RESULTS)
def test_any_form_of_a_result_gives_the_same_duels(command, read, write, header, cells, target):
    content, pair = table(header, cells), ",".join(header.split(",")[:2])
    assert read(content, pair=pair, target=target) == read(log(), pair="left,right")
    path, named = write(content), ["--pair", pair, *["--target", target] * bool(target)]
    for arguments in (["learn", *named], ["learn", *named], ["evaluate"], ["predict"]):
        assert command(*arguments, path, "--model", path.with_name("model"))[::2] == (0, "")


@pytest.mark.parametrize("target", [None, "winner_name", "loser_name"])
def test_the_pair_may_be_the_winner_and_the_loser(command, read, write, target):
    won = [[a, b] if score else [b, a] for a, b, score in DUELS]
    path = write(
        "tier,loser_name,winner_name,winner_age\n"
        + "".join(f"A,{b},{a},{len(a)}\n" for a, b in won)
    )
    found = files.read(path, pair="loser_name,winner_name", target=target, raw=True)
    assert list(found) == [({"tier": "A"}, y) for y in won]
    for arguments in (["learn", "--pair", "loser_name,winner_name"], ["learn"], ["predict"]):
        assert command(*arguments, path, "--model", path.with_name("model"))[::2] == (0, "")
    assert load(path.with_name("model")).leaderboard()[0]["label"] == NAMES[0]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("host", lambda *_: "home", "no column plainly has the result"),
        ("tier", lambda s, n: "ABC"[n], "no column plainly has the result"),
        (
            "winner,toss_winner",
            lambda s, n: f"{'ADH'[int(2 * s)]},{'HAA'[n]}",
            "'winner' or in 'toss",
        ),
    ],
)
def test_a_doubtful_result_is_not_guessed(read, header, cells, message):
    with pytest.raises(files.FileError, match=message):
        read(table(f"home,away,{header}", cells), pair="home,away")


def test_a_side_that_never_ties_may_be_a_host(read):
    hosts = table("home,away,host", lambda _, n: "HHA"[n])
    with pytest.warns(UserWarning, match="'host' is a guess; name the result with target="):
        read(hosts, pair="home,away")
    both = table("home,away,host,home_goals,away_goals", lambda s, n: f"{'HHA'[n]},{goals(s, n)}")
    assert [y for _, y in read(both, pair="home,away")] == [y for _, y in read(log(), pair=(0, 1))]


@pytest.mark.parametrize(
    ("row", "target", "message"),
    [("x,z,3,", "p,q", "not both sides' points"), ("x,z,1,0", "p", "name the column a_won")],
)
def test_half_a_result_is_refused(read, row, target, message):
    with pytest.raises(files.FileError, match=f"line 2: .*{message}"):
        read(f"a,b,p,q\n{row}\n", pair="a,b", target=target)


def test_a_name_in_two_spellings_gets_a_warning(read):
    with pytest.warns(UserWarning, match="has both 'Ann' and 'ANN'"):
        read("a,b,winner\nAnn,Bob,a\nBob,ANN,a\n", pair="a,b")


def test_teams_are_refused_with_what_can_be_done(read):
    with pytest.raises(files.FileError, match="to rate a team as a whole, join its names"):
        read('{"a": ["w", "x"], "b": ["y", "z"], "winner": "b"}\n', pair="a,b")


def test_the_command_scores_learns_predicts_and_shows_a_leaderboard(command, write, tmp_path):
    path, saved, picture = write(log()), tmp_path / "model", tmp_path / "board.svg"
    model, losses = PairwiseLabelRanker(ties="draw"), []
    for (a, b, score), (x, y) in zip(DUELS, files.read(path, pair="left,right"), strict=True):
        chance = model.preferences_one(x, [a, b]).get((a, b), 0.5)
        losses.append(-score * np.log(chance) - (1 - score) * np.log(1 - chance))
        model.learn_one(x, y)
    found = json.loads(command("evaluate", path, "--pair", "left,right", "--json")[1])["metrics"]
    assert found["log_loss"] == pytest.approx(np.mean(losses[1:]))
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


@pytest.mark.parametrize("ending", [".query", ".group"])
def test_the_sizes_of_queries_may_lie_beside_the_file(read, write, ending):
    expected, content = read(LIBSVM), re.sub(r"qid:\d+ ", "", LIBSVM)
    write("7\r\n" * 200, f"data{ending}")
    assert read(content) == expected
    assert len(read(content, ignore="qid")) == 1400
    for sizes, message in [
        ("7\n" * 199, "more rows"),
        ("7\n" * 201, "fewer rows"),
        ("7\nx", "line 2"),
    ]:
        write(sizes, f"data{ending}")
        with pytest.raises(files.FileError, match=message):
            read(content)
