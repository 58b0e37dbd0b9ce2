"""The addresses of the kernels that are the same for every task and learner.

Each is compiled once, and when it is first needed: those for strings not at all for a stream of
numbers.
"""

from __future__ import annotations

from lpc_stream.compiled.structs import Struct, struct


@struct
class Routines(Struct):
    read_dict: int
    scale: int

    read_item: int
    read_terms: int
    admit_terms: int
    weigh_text: int

    admit_keys: int


ROUTINES = Routines()
