"""The default tagger's first variant: a weight and a variance for every tag and feature."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.linear import change
from lpc_stream.learners.linear.label_models import LabelModels
from lpc_stream.learners.neutral.tag_models import TagModels, add_spreads, step_feature

# With more tags, most are rare, and those that are nearly right are not worth their time.
MANY_TAGS, _SLACK = 1024, 0.25


@struct
class DenseTagModels(TagModels):
    sparse_weights: Array = table(np.float32, "sparse", "label")
    sparse_variances: Array = table(np.float32, "sparse", "label", initial=1, for_learning=True)
    prefetch_row, add_sparse_scores = LabelModels.prefetch_row, LabelModels.add_sparse_scores
    sparse_weights_of = LabelModels.sparse_weights_of

    @method
    def slack(self) -> float:
        return _SLACK if self.labels > MANY_TAGS else 0.0

    @method
    def add_sparse_spreads(self, row: Row) -> None:
        add_spreads(self, self.sparse_variances, row.slots, row.sparse[: row.sparse_size])

    @method
    def step_sparse_features(self, row: Row) -> None:
        weights, variances = self.sparse_weights, self.sparse_variances
        for entry in range(row.sparse_size):
            step_feature(
                self, weights, variances, self.spreads, row.slots[entry], row.sparse[entry]
            )

    @method
    def follow_sparse(self, found: int, column: int) -> None:
        change.follow(found, self.sparse_weights[:, column], self.sparse_variances[:, column])

    def packed(self, shard: int, shards: int, labels: int) -> DenseTagModels:
        """A shard with copies of its own columns, where tags still to come copy the template."""
        part = self.twin()
        part.shard, part.shards = shard, shards
        present, part.labels = part.shard_tags(), labels
        part.bends = self.bends.for_thread(shares_tables=False)
        part.rehearsal = self.rehearsal.for_shard(labels)
        first_absent = 1 + len(range(self.labels)[present])
        for field in self._arrays():
            if field.is_stored:
                whole = getattr(self, field.name)
                values = field.allocate((len(whole), padded(part.columns())))
                values[:, 1:first_absent] = whole[:, present]
                values[:, first_absent : part.columns()] = whole[:, self.labels, None]
            else:
                size = (
                    padded(labels + 1) if "label" in field.axes else len(getattr(self, field.name))
                )
                values = field.allocate((size,))
            setattr(part, field.name, values)
        return part

    def put_columns(self, whole: LearnerState) -> None:
        """Copy back the tags that the whole model has, and the template."""
        tags, template = range(whole.labels)[self.shard_tags()], self.columns() - 1
        for values, trained in zip(whole.tables().values(), self.tables().values(), strict=True):
            rows = slice(min(len(values), len(trained)))
            values[rows, tags.start : tags.stop : tags.step] = trained[rows, 1 : 1 + len(tags)]
            values[rows, whole.labels] = trained[rows, template]
