"""After any exception, a model is as it was after a whole number of examples."""

import enum
import os
import pickle
import subprocess
import sys
import textwrap

import pytest

from lpc_stream import PairwiseClassifier
from tests.support import every_task, progressive, snapshot, table
from tests.support.faults import SCENARIOS, TASKS, Interrupt, Shortage, check

pytestmark = pytest.mark.filterwarnings("ignore:.*(max_memory|never absent)")


def is_slow(scenario, task):
    """Other tasks run nearly the same lines as classes do."""
    return task != "classes" and scenario not in ("new label", "batch") and "tagger" not in scenario


@pytest.mark.parametrize(
    ("scenario", "task"),
    [
        pytest.param(scenario, task, marks=[pytest.mark.slow] * is_slow(scenario, task))
        for scenario in SCENARIOS
        for task in TASKS
        if task == "classes" or not ("forgets" in scenario or "forest" in scenario)
        if task == "tags" or "tagger" not in scenario
    ],
)
def test_a_fault_anywhere_leaves_the_model_whole(scenario, task):
    case = SCENARIOS[scenario](TASKS[task])
    assert check(case, Interrupt, most=25) == 25
    assert check(case, Shortage, most=10) == 10
    assert check(case, Interrupt, most=10, twice=True) == 10


class Column(enum.Enum):
    A, B = 0, 1

    def __hash__(self):
        if failures:
            raise failures.pop()
        return self.value


failures = []


@every_task
@pytest.mark.parametrize("ask", ["predict_one", "predict_proba_one", "learn_one"])
def test_an_error_in_a_keys_hash_is_raised_and_changes_nothing(task, ask):
    xs, ys = table(features=2)
    xs, ys = [{Column.A: x[0], Column.B: x[1]} for x in xs], task.targets(ys)
    model = task.estimator()
    progressive(model, xs, ys)
    model.predict_proba_one(xs[0])
    twin, turned = pickle.loads(pickle.dumps(model)), dict(reversed(xs[0].items()))
    failures.append(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        getattr(model, ask)(turned, *ys[: ask == "learn_one"])
    assert progressive(model, [turned, *xs[1:]], ys) == progressive(twin, xs, ys)
    assert snapshot(model) == snapshot(twin)


def test_a_call_from_within_a_call_is_refused():
    model, xs, ys = PairwiseClassifier(), *table()

    class Nosy:
        def __hash__(self):
            return len(model.labels) if is_nosy else 0

    is_nosy = False
    x = xs[0] | {Nosy(): 1.0}
    progressive(model, xs, ys)
    is_nosy = True
    with pytest.raises(RuntimeError, match="in the middle of another call"):
        model.predict_one(x)
    assert model.predict_one(xs[0]) in ys


SETUP = """
import os, pickle, signal, threading, time
import numpy as np
from lpc_stream import PairwiseClassifier, save

# A background job starts with it ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
random = np.random.default_rng(0)
X, y = random.normal(size=(100_000, 40)), random.integers(100, size=100_000)
model = PairwiseClassifier()
model.learn_many(X[:1000], y[:1000])
"""


def run(script, setup=SETUP, **variables):
    command = [sys.executable, "-W", "ignore", "-c", setup + textwrap.dedent(script)]
    environment = os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_signal_stops_a_batch_and_the_error_says_where(n_jobs):
    done = run(f"""
        twin = pickle.loads(pickle.dumps(model))
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            model.learn_many(X, y, n_jobs={n_jobs})
        except KeyboardInterrupt as error:
            rows = error.rows_learned
            assert f"first {{rows:,}} rows" in error.__notes__[0]
        twin.learn_many(X[:rows], y[:rows])
        print(rows < len(X) // 2, twin.predict_proba_one(X[0]) == model.predict_proba_one(X[0]))
    """)
    assert done.stdout.split() == ["True", "True"], done.stderr


def test_saving_in_a_signal_handler_is_refused_and_does_not_hang(tmp_path):
    done = run(f"""
        signal.signal(signal.SIGALRM, lambda *_: save(model, {str(tmp_path / "model")!r}))
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            model.learn_many(X, y)
        except RuntimeError as error:
            print(error)
        save(model, {str(tmp_path / "model")!r})
    """)
    assert (done.returncode, "signal handler" in done.stdout) == (0, True), done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_child_forked_while_a_thread_learns_has_a_whole_model():
    done = run("""
        def learn():
            while not stop.is_set():
                model.learn_many(X[:50], y[:50])

        stop, model_rows = threading.Event(), lambda: model._engine.model.encoder.scaler.rows
        (thread := threading.Thread(target=learn)).start()
        for _ in range(10):
            time.sleep(0.01)
            if not os.fork():
                signal.alarm(60)
                is_whole = model_rows() % 50 == 0
                model.learn_one(X[0], y[0])
                os._exit(not (is_whole and pickle.loads(pickle.dumps(model)).labels))
            print(os.wait()[1])
        stop.set()
    """)
    assert done.stdout.split() == ["0"] * 10, done.stderr


def test_settings_that_kernels_cannot_run_under_are_named():
    learn = "import lpc_stream; lpc_stream.PairwiseClassifier().learn_one({'a': 1}, 0)"
    assert "NUMBA_DISABLE_JIT is set" in run(learn, "", NUMBA_DISABLE_JIT="1").stderr
    free = "import sysconfig; sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1\n"
    assert "free-threaded build" in run(learn, free).stderr


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_all_cores_are_those_that_the_process_may_use():
    script = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        from lpc_stream.engine.batch.threads import Threads
        print(Threads(-1, True).count)
    """
    assert run(script, "import os\n").stdout == "1\n"


@pytest.mark.slow
def test_nothing_compiles_after_precompile():
    script = """
        import numpy as np
        from lpc_stream import Features, PairwiseClassifier
        from lpc_stream.compiled import jit

        model = PairwiseClassifier(features=Features(text=["t"]), max_memory=400_000)
        model.precompile()
        compiled, forms = len(jit._owners), set()
        for n in range(400):
            x = dict(zip("abcdef", np.random.random(6))) | {"t": "a", "v": [1.0], f"k{n // 3}": 1}
            model.learn_one(x, n % 3 if n < 260 else n)
            model.rank_one(x, aggregation="iterated"), model.predict_proba_one(x)
            model.predict_many([x]), model.predict_proba_many([x])
            forms.add(repr(model.chosen_learner))
        print(len(forms), len(jit._owners) - compiled)
    """
    done = run(script, "")
    assert not done.returncode, done.stderr
    variants, compiled = map(int, done.stdout.split())
    assert (variants > 1, compiled) == (True, 0)
