import io
import threading

import pytest

from lpc_stream.compiled import notice


@pytest.mark.parametrize(("is_terminal", "lines"), [(True, 1), (False, 0)])
def test_a_long_wait_is_announced_once_on_a_terminal(monkeypatch, is_terminal, lines):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(notice, "_was_given", threading.Event())
    with notice.announcing_a_wait():
        pass
    assert stream.getvalue() == ""
    monkeypatch.setattr(notice, "_PATIENCE", 0)
    for _ in range(2):
        with notice.announcing_a_wait():
            for thread in threading.enumerate():
                if isinstance(thread, threading.Timer):
                    thread.join(10)
    assert stream.getvalue().count("compiling") == lines
