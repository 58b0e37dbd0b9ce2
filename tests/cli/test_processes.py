"""What only a real process shows: pipes, signals and terminals."""

import os
import pty
import resource
import signal
import subprocess
import sys
import termios
import time

import pytest

from lpc_stream import PairwiseClassifier, load
from tests.support import snapshot, train
from tests.support.samples import CSV, HEADER, ROWS, XS, YS, as_csv

COMMAND = [sys.executable, "-c", "from lpc_stream.cli.main import main; exit(main())"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def path(tmp_path, command, write):
    command("learn", write(CSV), "--model", tmp_path / "model.lpc")
    return tmp_path / "model.lpc"


def start(*arguments, **settings):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **PIPES | settings)


def examples_in(path):
    return load(path)._engine.model.encoder.scaler.rows


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def send(process, content):
    process.stdin.write(content)
    process.stdin.flush()


def test_predict_answers_each_line_before_the_next_is_written(path):
    expected = load(path).predict_many(XS)
    with start("predict", "-", "--model", path) as process:
        send(process, as_csv([HEADER[:3]]))
        for n in range(3):
            send(process, as_csv([ROWS[n][:3]]))
            if n == 0:
                assert process.stdout.readline() == "prediction\n"
            assert process.stdout.readline() == f"{expected[n]}\n"
        assert process.communicate() == ("", "")
    assert process.returncode == 0


def test_a_reader_that_leaves_early_causes_no_traceback(path, write):
    with start("predict", write(as_csv(ROWS) * 500), "--model", path) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_what_was_learned(path, number):
    with start("learn", "-", "--model", path, "--skip-bad-rows") as process:
        # The warning shows that every row before it has been learned.
        send(process, as_csv(ROWS) + "bad\n")
        assert "skipped" in process.stderr.readline()
        assert examples_in(path) == 120
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert "--from-line 121" in process.stderr.read()
    expected = train(PairwiseClassifier(), XS * 2, YS * 2)
    assert snapshot(load(path))["model"] == snapshot(expected)["model"]


def test_a_checkpoint_is_written_while_input_is_awaited(tmp_path):
    path = tmp_path / "new.lpc"
    with start("learn", "-", "--model", path, "--checkpoint", "0.3") as process:
        send(process, as_csv(ROWS[:5]))
        wait_until(lambda: path.exists() and examples_in(path) == 5)
        process.kill()
    assert examples_in(path) == 5


def test_a_disk_that_fills_leaves_the_old_model_whole(path, write):
    before = path.read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2,) * 2)

    with start("learn", write(CSV), "--model", path, preexec_fn=limit) as process:
        _, err = process.communicate()
    assert (process.returncode, err) == (1, f"lpc-stream: error: {path}: File too large\n")
    assert path.read_bytes() == before
    assert sorted(file.name for file in path.parent.iterdir()) == ["data", "model.lpc"]


def test_progress_goes_to_a_terminal(path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    os.set_blocking(ours, False)
    with start("learn", "-", "--model", path, stderr=theirs) as process:

        def shows_progress():
            send(process, as_csv(ROWS[:1]))
            try:
                return b"rows/s" in os.read(ours, 4096)
            except BlockingIOError:
                return False

        wait_until(shows_progress)
        assert "rows/s" not in process.communicate()[0]
    os.close(ours)
    os.close(theirs)


def test_a_second_learn_is_refused_until_the_first_is_killed(path, command, write):
    before = examples_in(path)
    with start("learn", "-", "--model", path, "--checkpoint", 0) as first:
        send(first, CSV)
        wait_until(lambda: examples_in(path) > before)
        status, _, errors = command("learn", write(CSV), "--model", path)
        first.kill()
    assert (status, "is being trained by another learn" in errors) == (1, True)
    assert command("learn", write(CSV), "--model", path)[0] == 0
