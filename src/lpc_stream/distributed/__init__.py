"""Learning and predicting on a Dask cluster. It needs the extra `dask`."""

try:
    from lpc_stream.distributed.cluster import learn, predict
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"lpc_stream.distributed needs {error.name}; install lpc-stream with its extra [dask]"
    ) from None

__all__ = ["learn", "predict"]
