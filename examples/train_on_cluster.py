"""Train on a local Dask cluster, from a folder of Parquet files. It needs the extra [dask]."""

import tempfile

import dask.dataframe as dd
import pandas as pd
from distributed import Client
from river import datasets

from lpc_stream import PairwiseClassifier, distributed


def main():
    # For a real cluster: Client("tcp://scheduler:8786"), and a folder that its workers can read.
    with (
        tempfile.TemporaryDirectory() as folder,
        Client(n_workers=2, dashboard_address="127.0.0.1:0"),
    ):
        rows = pd.DataFrame({**x, "kind": y} for x, y in datasets.ImageSegments())
        dd.from_pandas(rows, npartitions=4).to_parquet(folder)

        frame = dd.read_parquet(folder)
        X, y = frame.drop(columns="kind"), frame["kind"]
        model = distributed.learn(PairwiseClassifier(), X, y)
        predictions = distributed.predict(model, X).compute()
        print(f"Accuracy on the training rows: {(predictions == rows['kind']).mean():.3f}")


if __name__ == "__main__":
    main()
