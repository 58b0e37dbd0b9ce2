"""The memory ceiling: what fits under it, and how much spare capacity a model may hold."""

from __future__ import annotations

from lpc_stream.compiled.tables import CHECKED_FEATURES, Shape, Tables
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.learners.base import LearnerState

_LARGEST_WARM_UP, _BUFFERS = 32 << 20, 64 << 10


class ModelFullError(ValueError, MemoryError):
    """A new label does not fit under `max_memory`."""


class Budget:
    """Shares out `max_memory`.

    An eighth is set aside for the first examples, and a little for buffers. The model gets half of
    the rest, because while it grows or changes its variant, the old and the new exist side by side.
    """

    def __init__(self, max_memory: int, task: type[Tables]) -> None:
        self._task = task
        self.max_memory = max_memory
        self.warm_up_bytes = min(max_memory // 8, _LARGEST_WARM_UP)
        # Of the model's share, the most that retired and former names of labels may take.
        self.history_bytes = max_memory // 64
        buffers = min(max_memory // 16, _BUFFERS)
        self._model_bytes = (max_memory - self.warm_up_bytes - buffers) // 2

    def store_bytes(self, state: type[LearnerState]) -> int:
        return int(self._model_bytes * state.store_share)

    def left_for_names(self, state: type[LearnerState], shape: Shape) -> int:
        tables = sum(part.bytes_for(shape) for part in (state, Scaler, self._task))
        return self._model_bytes - self.store_bytes(state) - tables

    def fits(self, state: type[LearnerState], shape: Shape, name_bytes: int) -> bool:
        return name_bytes <= self.left_for_names(state, shape)

    def capacity(
        self, state: type[LearnerState], needed: Shape, current: Shape, name_bytes: int
    ) -> Shape:
        """Grow geometrically, or as far as fits. Capacity never affects what a model learns."""
        roomy = Shape(needed.labels * 5 // 4 + 7, needed.dense * 9 // 8, needed.sparse * 2)
        if needed.sparse <= CHECKED_FEATURES:
            roomy, current = (
                s._replace(sparse=min(s.sparse, CHECKED_FEATURES)) for s in (roomy, current)
            )
        sizes = zip(needed, current, roomy, strict=True)
        spare = [(size if need <= size else grown) - need for need, size, grown in sizes]
        bytes_a_name = -(-name_bytes // sum(needed))

        def with_share(share: float) -> Shape:
            return Shape(*[n + int(share * more) for n, more in zip(needed, spare, strict=True)])

        def fits(share: float) -> bool:
            shape = with_share(share)
            return self.fits(state, shape, name_bytes + bytes_a_name * (sum(shape) - sum(needed)))

        if fits(1):
            return with_share(1)
        # To the last slot. Room that is left over would be taken by a copy for each new feature.
        share = 0.0
        for bit in range(1, max(spare).bit_length() + 2):
            if fits(share + 0.5**bit):
                share += 0.5**bit
        return with_share(share)
