"""The memory ceiling: what fits under it, and how much spare capacity a model may hold."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path

from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.tables import CHECKED_FEATURES, Shape, Tables, bytes_for
from lpc_stream.encoding.names import ENTRY_BYTES
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.learners.base import LearnerState

_LARGEST_WARM_UP, _BUFFERS = 32 << 20, 128 << 10
# So many bytes take some milliseconds to copy. Larger tables grow and shrink in place, by about
# that much at a time, within address space for at most so many times what they use.
_STEP_BYTES, _RESERVE = 16 << 20, 32
# Where address space is limited, one table's reserve could leave none for the next.
_CHARGED_RESERVE = 5 / 4
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 1024, 32_768
# Smaller tables take longer to allocate than to copy, and so are given more room to spare.
_SMALL_BYTES, _LEAST_STEP_BYTES = 1 << 20, 64 << 10


class ModelFullError(ValueError, MemoryError):
    """A new label does not fit under `max_memory`."""


def _is_reserve_charged() -> bool:
    """Whether address space that is never used still counts against some limit."""
    if sys.platform == "win32":
        return True
    import resource

    with contextlib.suppress(OSError):
        if Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2":
            return True
    limits = map(resource.getrlimit, (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(soft != resource.RLIM_INFINITY for soft, _ in limits)


class Budget:
    """Shares out `max_memory`.

    An eighth is set aside for the first examples, and a little for buffers and Python objects. The
    model gets half of the rest, because while it grows or changes its variant, the old and the new
    exist side by side.
    """

    def __init__(self, max_memory: int, task: type[Tables]) -> None:
        self._task = task
        self.max_memory = max_memory
        self.warm_up_bytes = min(max_memory // 8, _LARGEST_WARM_UP)
        # Trees and Gaussians are small at first, and then grow into what the warm-up has left.
        self.parts_bytes = self.warm_up_bytes // 2
        # Of the model's share, the most that retired and former names of labels may take.
        self.history_bytes = max_memory // 64
        # Beside the model, for the answers that wait for their labels.
        self.served_bytes = max_memory // 256
        buffers = min(max_memory // 16, _BUFFERS)
        self._model_bytes = (max_memory - self.warm_up_bytes - buffers) // 2

    def store_bytes(self, state: type[LearnerState]) -> int:
        return int(self._model_bytes * state.store_share)

    def _table_bytes(self, state: type[LearnerState], shape: Shape) -> int:
        return bytes_for(shape, state, Scaler, self._task)

    def _feature_bytes(self, state: type[LearnerState], shape: Shape) -> int:
        """Of one more sparse feature."""
        more = shape._replace(sparse=shape.sparse + 1)
        return self._table_bytes(state, more) - self._table_bytes(state, shape)

    def left_for_names(self, state: type[LearnerState], shape: Shape) -> int:
        return self._model_bytes - self.store_bytes(state) - self._table_bytes(state, shape)

    def features_at_once(self, state: type[LearnerState], shape: Shape) -> int:
        fitting = _STEP_BYTES // self._feature_bytes(state, shape)
        return min(max(fitting, _FEWEST_AT_ONCE), _MOST_AT_ONCE)

    def features_over(self, state: type[LearnerState], shape: Shape, name_bytes: int) -> int:
        """About how many sparse features must go for it to fit."""
        return (name_bytes - self.left_for_names(state, shape)) // self._feature_bytes(state, shape)

    def _is_large(self, state: type[LearnerState], shape: Shape) -> bool:
        return shape.sparse > 0 and self._feature_bytes(state, shape) * shape.sparse >= _STEP_BYTES

    def reserved_rows(
        self, state: type[LearnerState], capacity: Shape, name_bytes: int
    ) -> dict[str, int]:
        """For each axis along which the tables are large, the rows that get address space."""
        if self._table_bytes(state, capacity) < _STEP_BYTES:
            return {}
        # The rows that there are, those that would fit, and an allowance beyond that: a feature's
        # name weighs less as labels come, and a smaller variant has more pairs.
        axes: dict[str, tuple[int, int, float]] = {}
        if self._is_large(state, capacity):
            each = self._feature_bytes(state, capacity) + ENTRY_BYTES
            more = max(self.left_for_names(state, capacity) - name_bytes, 0) // each
            axes["sparse"] = capacity.sparse, capacity.sparse + more, 9 / 8
        size = self._table_bytes(state, capacity._replace(sparse=0))
        if size >= _STEP_BYTES and state.has_axis("pair"):
            pairs = capacity.lengths(pad=True)["pair"]
            axes["pair"] = pairs, pairs * self._model_bytes // size, 3 / 2
        times = _CHARGED_RESERVE if axes and _is_reserve_charged() else _RESERVE
        return {
            axis: int(min(most * allowance, times * rows))
            for axis, (rows, most, allowance) in axes.items()
        }

    def fits(self, state: type[LearnerState], shape: Shape, name_bytes: int) -> bool:
        return name_bytes <= self.left_for_names(state, shape)

    def capacity(
        self,
        state: type[LearnerState],
        needed: Shape,
        current: Shape,
        name_bytes: int,
        likely_dense: int,
    ) -> Shape:
        """Grow geometrically, or as far as fits. Capacity never affects what a model learns."""
        is_large = self._is_large(state, needed)
        step = self.features_at_once(state, needed) if is_large else needed.sparse
        if step and not is_large:
            step = max(step, _LEAST_STEP_BYTES // self._feature_bytes(state, needed))
        # Seven more labels would give a model of two classes fifteen times its pairs.
        labels = needed.labels * 5 // 4 + (min(needed.labels, 7) if state.has_axis("pair") else 7)
        roomy = Shape(labels, needed.dense * 9 // 8, needed.sparse + step)
        wider = roomy._replace(dense=max(likely_dense, roomy.dense))
        roomy = wider if self._table_bytes(state, wider) < _SMALL_BYTES else roomy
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

        share = 1.0
        if not fits(share):
            if is_large:
                # All at once, as each change in the length of a row copies the tables.
                spare[:2] = 0, 0
            # To the last slot. Room left over would be taken by a copy for each new feature.
            share = 0.0
            for bit in range(1, max(spare).bit_length() + 2):
                if fits(share + 0.5**bit):
                    share += 0.5**bit
        # Kernels go by the padded length.
        return (found := with_share(share))._replace(dense=padded(found.dense))
