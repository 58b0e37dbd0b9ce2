import pytest
from hypothesis import HealthCheck, settings

from lpc_stream import files
from lpc_stream.cli.main import collect_seldom, main

# Seeded, and with no deadline: a test's first example may have to compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Any test of the command would do this, and so change the tests that follow it.
collect_seldom()


@pytest.fixture
def write(tmp_path):
    def write(content, name="data"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: list(files.read(write(content), raw=True, **options))


@pytest.fixture
def command(capsys):
    """Runs `lpc-stream` in this process, and gives its status, output and errors."""

    def command(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return command


@pytest.fixture
def readable_keys(monkeypatch):
    """Rare keys are stored as they are, so that a test can compare them."""
    monkeypatch.setattr("lpc_stream.encoding.vocabulary.storing.seal_keys", lambda *_: {})
