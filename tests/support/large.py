"""Making a small model take the ways of a large one."""

from unittest import mock

import numpy as np

from lpc_stream.engine import memory


def small_steps():
    return mock.patch.multiple(memory, _STEP_BYTES=4096, _FEWEST_AT_ONCE=128, _MOST_AT_ONCE=128)


def endless_records(rows):
    """Words, keys and ids that never end; a time; and keys that come and go."""
    ys = np.random.default_rng(0).integers(3, size=rows).tolist()
    return [
        {
            "text": f"own{y} {n} w{n // 6} {n // 2}x",
            f"key {n // 2}": 1.5,
            "user": f"u{n // 2}",
            f"field {n // 40}": "on",
            "at": f"2020-01-0{1 + n % 7}T{n % 24:02}:00",
        }
        for n, y in enumerate(ys)
    ], ys
