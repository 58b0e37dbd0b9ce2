import datetime
import decimal
import enum
import fractions
import io
import os
import pickle
import random
import signal
import subprocess
import sys
import time
import uuid

import numpy as np
import pytest
from river import preprocessing

from lpc_stream import Features, ModelFileError, PairwiseClassifier, learners, load, save
from lpc_stream.persistence import container
from lpc_stream.persistence.atomic import remove_drafts
from tests.support import DUAL, LEARNERS, snapshot, table, train


@pytest.fixture
def path(tmp_path):
    save(train(PairwiseClassifier(), *table(30, labels=2, features=2)), tmp_path / "model.lpc")
    return tmp_path / "model.lpc"


def test_a_model_goes_on_in_a_new_process_as_if_it_had_never_stopped(path):
    xs, ys = table()
    save(train(PairwiseClassifier(), xs[:100], ys[:100]), path)
    script = (
        "import sys, lpc_stream; from tests.support import table, train; xs, ys = table();"
        "lpc_stream.save(train(lpc_stream.load(sys.argv[1]), xs[100:], ys[100:]), sys.argv[1])"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script, path], check=True, env=environment)
    assert snapshot(load(path)) == snapshot(train(PairwiseClassifier(), xs, ys))


def test_labels_and_names_keep_their_types(path):
    labels = [
        *("a", "\udce9", 7, 2**80, 2.5, float("inf"), False, b"\xff", 1j, (1, ("a", None))),
        *(frozenset({1, "b"}), np.int8(3), np.float32(0.1), np.True_, np.str_("n")),
        *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=5)),
        *(datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 3), datetime.time(4, 5)),
    ]
    model = PairwiseClassifier(features=Features(ignore=[("x", 1)]))
    train(model, [{label: 1.0, "unknown": None} for label in labels], labels)
    save(model, path)
    assert [(type(label), label) for label in load(path).labels] == [(type(n), n) for n in labels]
    assert snapshot(load(path)) == snapshot(model)


@pytest.mark.parametrize("learner", [*LEARNERS, DUAL, learners.NeutralAROW()], ids=str)
def test_a_learners_settings_are_saved_too(path, learner):
    save(learner, path)
    assert load(path) == learner


def test_what_needs_code_is_refused_and_the_old_file_stays(path):
    before, colour = path.read_bytes(), enum.Enum("Colour", ["RED"]).RED
    with pytest.raises(TypeError, match="a Colour, which cannot be saved without its code"):
        save(train(PairwiseClassifier(), [{"a": 1}], [colour]), path)
    with pytest.raises(TypeError, match="got a Pipeline; pickle"):
        save(preprocessing.StandardScaler() | PairwiseClassifier(), path)
    assert path.read_bytes() == before


def test_saving_follows_a_link_and_keeps_the_mode(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    save(PairwiseClassifier(), link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, load(path).labels) == (True, 0o600, [])


def test_any_cut_and_any_changed_byte_is_refused(path):
    content = path.read_bytes()
    for place in [*range(40), *range(40, len(content), 23), len(content) - 1]:
        changed = content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]
        for damaged in (content[:place], changed):
            path.write_bytes(damaged)
            with pytest.raises(ModelFileError, match=r"model\.lpc cannot be opened"):
                load(path)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda content: b"", "it is empty"),
        (lambda content: content[:-1], "it is cut short"),
        (lambda content: content + b"\n", "it was altered"),
        (lambda content: content.replace(b"narrow", b"narrov"), "checksum does not match"),
        (lambda content: b"a,b\n1,2\n", "not an lpc-stream model"),
        (lambda content: pickle.dumps(PairwiseClassifier()), "a pickle opens with pickle.load"),
        (lambda content: content[:8] + b"\x63" + content[9:], "format 99.* upgrade lpc-stream"),
        (lambda content: content[:27] + b"\x01" + content[28:], "over the limits"),
    ],
)
def test_a_refusal_gives_the_reason(path, damage, reason):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ModelFileError, match=reason):
        load(path)


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ({"class": "Popen", "state": 0}, "knows no 'Popen'"),
        ({"settings": ["PairwiseClassifier", {"dict": []}]}, "knows no 'PairwiseClassifier'"),
        ({"class": "PairwiseClassifier", "state": {"array": ["|O", [1], 0]}}, "the type object"),
        ({"class": "PairwiseClassifier", "state": {"array": ["<f4", [2**40], 0]}}, "file lacks"),
        (7, "content is invalid"),
    ],
)
def test_a_file_can_name_nothing_but_plain_data(path, document, reason):
    with path.open("wb") as file:
        container.write(file, document, [np.zeros(8)])
    with pytest.raises(ModelFileError, match=reason):
        load(path)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.slow
def test_a_hundred_kills_in_the_middle_of_saving_leave_the_old_or_the_new(path):
    models = [train(PairwiseClassifier(), *table(300, labels)) for labels in (20, 30)]
    states, moments = list(map(snapshot, models)), random.Random(0)
    save(models[0], path)
    for _ in range(100):
        if not (child := os.fork()):
            try:
                while True:
                    save(models[1], path)
                    save(models[0], path)
            finally:
                os._exit(1)
        time.sleep(moments.uniform(0.005, 0.04))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        assert snapshot(load(path)) in states
    assert len(list(path.parent.iterdir())) > 1, "no kill came during a write"
    remove_drafts(path)
    assert list(path.parent.iterdir()) == [path]


class Trickle:
    """A file that cannot seek, and takes and gives a few bytes at a time."""

    def __init__(self):
        self.content = bytearray()

    def write(self, data):
        self.content += data[:100]
        return len(data[:100])

    def read(self, size):
        piece = bytes(self.content[: min(size, 7)])
        del self.content[: len(piece)]
        return piece


def test_a_file_object_holds_the_same_bytes_and_stays_open(tmp_path):
    model = train(PairwiseClassifier(), *table(40))
    save(model, path := tmp_path / "model")
    save(model, buffer := io.BytesIO())
    save(model, trickle := Trickle())
    assert buffer.getvalue() == trickle.content == path.read_bytes()
    with pytest.raises(ModelFileError, match="the file cannot be opened as a model: it is empty"):
        load(buffer)
    buffer.seek(0)
    assert snapshot(load(buffer)) == snapshot(load(trickle)) == snapshot(model)
    with pytest.raises(TypeError, match="open as text"):
        save(model, io.StringIO())
