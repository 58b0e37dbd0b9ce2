"""Measuring memory, alike whatever ran before."""

import gc
import tracemalloc


def peak_bytes(steps):
    """The most memory that an iterator holds while it is run through.

    Python keeps 2,000 freed tuples of each length, and these count as memory in use. A collection
    after each step lets them go. It keeps any garbage, which so counts in full.
    """
    gc.freeze()
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    tracemalloc.start()
    try:
        for _ in steps:
            gc.collect()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.set_debug(0)
        gc.garbage.clear()
        gc.unfreeze()
