"""Caps on memory and time, far above what a call needs and far below what a fault would take."""

import contextlib
import re
import signal
import sys
from pathlib import Path

import pytest

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="the caps read /proc")


def status(name):
    """A figure of this process's memory, in MiB."""
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


def _time_is_up(*_):
    pytest.fail("it ran past the cap on processor time")


@contextlib.contextmanager
def capped(megabytes, seconds, limit="RLIMIT_AS"):
    """Beyond what the process has taken so far. Compile the kernels first."""
    import resource

    taken = status({"RLIMIT_AS": "VmSize", "RLIMIT_DATA": "VmData"}[limit])
    before = resource.getrlimit(limit := getattr(resource, limit))
    handler = signal.signal(signal.SIGPROF, _time_is_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    resource.setrlimit(limit, ((taken + megabytes) << 20, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(limit, before)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
