"""Streaming a Dask collection past a model's shards, and predicting by partitions."""

from __future__ import annotations

import collections
import copy
import itertools
import operator
import pickle
import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import dask
import numpy as np
from distributed import get_client

from lpc_stream.distributed.partitions import check_not_printed, partitions
from lpc_stream.engine.selection.warm_up import WARM_UP_EXAMPLES
from lpc_stream.estimators import sharding
from lpc_stream.estimators.base.labelled import PairwiseEstimator
from lpc_stream.estimators.ordinal import MultipartiteRanker
from lpc_stream.estimators.tagger import PairwiseMultiLabelClassifier
from lpc_stream.learners.neutral.sparse import ShardFullError

Estimator = TypeVar("Estimator", bound=PairwiseEstimator)

# How many partitions may be loaded at once.
_AHEAD = 3


def learn(model: Estimator, X: Any, y: Any) -> Estimator:
    """Train a copy of a model on the current Dask client, exactly as `learn_many` would.

    Each worker trains a share of the pairs or tags, and every partition passes every worker.

    Parameters
    ----------
    model
        An estimator that has `learn_many`. It is left as it was.
    X
        The rows, as a Dask array or frame.
    y
        Their targets, as a Dask collection with the same partitions.

    Returns
    -------
    estimator
        The copy, which has learned the rows in order.

    Raises
    ------
    ValueError
        If the model's learning cannot be shared out, as with tied weights or a blend.

    Examples
    --------
    >>> import dask.array as da
    >>> from dask.distributed import Client
    >>> from lpc_stream import PairwiseClassifier, distributed
    >>> X, y = da.from_array([[30.0], [4.0]] * 10), da.from_array(["dog", "cat"] * 10)
    >>> with Client(processes=False, protocol="tcp", dashboard_address="127.0.0.1:0"):
    ...     model = distributed.learn(PairwiseClassifier(), X, y)
    >>> model.predict_one([28.0])
    'dog'
    """
    _check(model, X, y)
    sharding.check_ahead(model)
    client = get_client()
    workers = sorted(client.nthreads()) or [None]

    def submit(shard: int, *task: Any) -> Any:
        place = {"workers": [workers[shard]], "allow_other_workers": True} if workers[shard] else {}
        return client.submit(*task, pure=False, **place)

    parts = partitions(client, X, y, model.features)
    settled: Any = pickle.dumps(sharding.WithWarmUp(model))
    start = WARM_UP_EXAMPLES if sharding.is_warming_up(model) else 0
    settling = 0
    for part in parts:
        settled = submit(0, sharding.warm_up, settled, *part)
        if submit(0, sharding.is_settled, settled).result():
            break
        settling += 1
    else:
        return settled.result().model

    settled = submit(0, operator.attrgetter("model"), settled)
    count = sharding.count_for(model, len(workers))
    try:
        return _learn_shards(submit, settled, itertools.chain([part], parts), start, count)
    except ShardFullError:
        warnings.warn(
            "the model has reached max_memory, and only one worker can prune it, so that one "
            "learns all rows; raise max_memory to use the others",
            stacklevel=2,
        )
    return _learn_shards(
        submit, settled, partitions(client, X, y, model.features, settling), start, 1
    )


def _learn_shards(
    submit: Callable[..., Any], settled: Any, parts: Iterable[list[Any]], start: int, count: int
) -> Any:
    states = [submit(shard, sharding.split_off, settled, shard, count) for shard in range(count)]
    thresholds = submit(0, sharding.thresholds_of, settled)
    under_way: collections.deque[Any] = collections.deque()
    for turn, part in enumerate(parts):
        steps = [
            submit(shard, sharding.learn_shard, state, *part, 0 if turn else start)
            for shard, state in enumerate(states)
        ]
        states, logs = (
            [submit(shard, operator.itemgetter(item), step) for shard, step in enumerate(steps)]
            for item in range(2)
        )
        thresholds = submit(turn % count, sharding.replay_logs, thresholds, *logs)
        under_way.append(thresholds)
        if len(under_way) == _AHEAD:
            under_way.popleft().result()
    shares = [submit(shard, sharding.trained_share, states[shard]) for shard in range(1, count)]
    return sharding.join(
        states[0].result(), [share.result() for share in shares], thresholds.result()
    )


def predict(model: PairwiseEstimator, X: Any) -> Any:
    """Predict each row of a Dask collection, partition by partition.

    Parameters
    ----------
    model
        An estimator that has `predict_many`. It is copied, so later learning does not change the
        answers.
    X
        The rows, as a Dask array or frame.

    Returns
    -------
    Dask collection
        What `predict_many` gives, computed lazily.

    Examples
    --------
    >>> import dask.array as da
    >>> from lpc_stream import PairwiseClassifier, distributed
    >>> model = PairwiseClassifier()
    >>> model.learn_many([[30.0], [4.0]] * 10, ["dog", "cat"] * 10)
    >>> distributed.predict(model, da.from_array([[28.0], [5.0]])).compute().tolist()
    ['dog', 'cat']
    """
    _check(model, X)
    frozen, labels = dask.delayed(copy.deepcopy(model), traverse=False), model.labels
    is_tagger = isinstance(model, PairwiseMultiLabelClassifier)
    dtype = bool if is_tagger else float if isinstance(model, MultipartiteRanker) else object
    if hasattr(X, "map_partitions"):
        return X.map_partitions(
            _predict, frozen, dtype, meta=_empty_answer(X, labels, is_tagger, dtype)
        )
    X = X.rechunk({1: -1})
    shape = {"chunks": (X.chunks[0], (len(labels),))} if is_tagger else {"drop_axis": 1}
    return X.map_blocks(
        _predict, frozen, dtype, meta=np.empty((0,) * (1 + is_tagger), dtype), **shape
    )


def _predict(X: Any, model: Any, dtype: type) -> Any:
    return model.predict_many(check_not_printed(X, model.features)).astype(dtype)


def _empty_answer(X: Any, labels: list[Any], is_tagger: bool, dtype: type) -> Any:
    import pandas

    if is_tagger:
        return pandas.DataFrame(
            index=X._meta.index, columns=pandas.Index(labels, tupleize_cols=False), dtype=dtype
        )
    return pandas.Series(index=X._meta.index, dtype=dtype)


def _check(model: Any, X: Any, *targets: Any) -> None:
    if not isinstance(model, PairwiseEstimator):
        raise TypeError(f"model is a {type(model).__name__}; pass an estimator that has learn_many")
    for name, collection in zip("Xy", (X, *targets), strict=False):
        if not hasattr(collection, "to_delayed"):
            raise TypeError(f"{name} is a {type(collection).__name__}; pass a Dask array or frame")
    if X.ndim != 2:
        raise ValueError(f"X has {X.ndim} dimensions; it needs a row for each example")
