"""Spark's LinearSVC in local mode, on the same objective. It needs pyspark and Java."""

import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .cluster import CHUNK, COLUMNS, on_cluster
from .data import in_memory


def main(rows: int) -> None:
    from pyspark.ml.classification import LinearSVC
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    X, y = in_memory(rows, COLUMNS, CHUNK)
    seconds, model = on_cluster(y)
    best = model.certificate_.primal
    print(f"{rows:,} x {COLUMNS}: widemargin on Dask {seconds:.1f} s, objective {best:.4f}")
    names = [f"x{j}" for j in range(COLUMNS)]
    settings = {"driver.memory": "12g", "driver.host": "127.0.0.1", "ui.enabled": "false"}
    settings |= {"driver.bindAddress": "127.0.0.1", "ui.showConsoleProgress": "false"}
    builder = SparkSession.builder.config(map={f"spark.{k}": v for k, v in settings.items()})
    with tempfile.TemporaryDirectory() as folder, builder.master("local[*]").getOrCreate() as spark:
        spark.sparkContext.setLogLevel("ERROR")
        for first in range(0, rows, CHUNK):
            part = slice(first, first + CHUNK)
            table = pa.table([*X[part].T.copy(), y[part]], [*names, "label"])
            pq.write_table(table, f"{folder}/{first}.parquet")
        assembler = VectorAssembler(inputCols=names, outputCol="features")
        frame = assembler.transform(spark.read.parquet(folder)).select("features", "label").cache()
        frame.count()
        # Spark averages the loss, so C = 1 is a weight of 1 / n on the penalty.
        peer = LinearSVC(regParam=1 / rows, standardization=False)
        peer.fit(frame.limit(50_000))  # warms up the JVM
        start = time.perf_counter()
        found = peer.fit(frame)
        seconds = time.perf_counter() - start
        w = found.coefficients.toArray()
        b = found.intercept
        iterations = found.summary().totalIterations
    margins = (2.0 * y - 1) * (X @ w + b)
    objective = w @ w / 2 + np.maximum(1 - margins, 0).sum()
    print(
        f"Spark {seconds:.1f} s, {iterations} iterations, objective {objective:.4f}, which is "
        f"{objective / best - 1:.1e} above the optimum"
    )
