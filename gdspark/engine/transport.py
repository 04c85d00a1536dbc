"""A DataFrame's rows as Arrow batches in Python workers."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructField, StructType, TimestampType

from gdspark.core.design import Design
from gdspark.engine import plans

if TYPE_CHECKING:
    from pyspark import RDD

BatchMap = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]
# Results go back to the JVM in pieces of this size, since Spark 3.5 batches by rows alone.
MESSAGE_BYTES = 2**14


def batches(frame: DataFrame, design: Design) -> "RDD[pa.RecordBatch]":
    """For a classic session. Narrow rows arrive three times as fast as through `mapInArrow`.

    Run its jobs within `plans.in_session`, or as part of a DataFrame.
    """
    # A client that has only Spark Connect has no RDD to import.
    from pyspark import RDD

    context, schema = frame.sparkSession.sparkContext, pa.schema(map(_field, frame.schema.fields))
    tuned = plans.with_settings(frame, _settings(design))
    with plans.in_session(tuned):
        data: RDD[bytes] = RDD(tuned._jdf.toArrowBatchRdd().toJavaRDD(), context, NoOpSerializer())
    if plans.is_local(frame):
        # Each task costs a Python start-up and a set of partial sums.
        data = data.coalesce(context.defaultParallelism)
    return data.map(lambda message: pa.ipc.read_record_batch(pa.py_buffer(message), schema))


def reduced(frame: DataFrame, design: Design, task: BatchMap, schema: str) -> DataFrame:
    """`frame.mapInArrow(task, schema)`, for a task that yields far less than it reads."""
    if not plans.is_classic(frame):
        return frame.mapInArrow(task, schema)

    def wrapped(batch: pa.RecordBatch) -> Iterator[tuple[bytes, bytes]]:
        layout = batch.schema.serialize().to_pybytes()
        step = max(MESSAGE_BYTES * batch.num_rows // batch.nbytes, 1)
        for start in range(0, batch.num_rows, step):
            yield layout, batch.slice(start, step).serialize().to_pybytes()

    def unwrapped(rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part in rows:
            layout = pa.ipc.read_schema(part["layout"][0].as_buffer())
            messages = map(pa.py_buffer, part["message"].to_pylist())
            found = [pa.ipc.read_record_batch(message, layout) for message in messages]
            yield from pa.Table.from_batches(found).combine_chunks().to_batches()

    results = batches(frame, design).mapPartitions(task).flatMap(wrapped)
    carrier = frame.sparkSession.createDataFrame(results, "layout binary, message binary")
    return carrier.mapInArrow(unwrapped, schema)


def _field(field: StructField) -> pa.Field:
    # Each version of PySpark has its own way to be told a timestamp's zone.
    if field.dataType == TimestampType():
        return pa.field(field.name, pa.timestamp("us", "UTC"))
    return to_arrow_schema(StructType([field]))[0]


def _settings(design: Design) -> dict[str, str]:
    """Batches of a few megabytes, which suit the CPU's cache, and never above 32."""
    width = sum(f.width for f in design.features if f.levels is None) + len(design.columns)
    if design.wide:
        # How many values a sparse row stores is not known. Spark 4 also counts the bytes.
        rows = 8192
    else:
        rows = min(max(2**19 // width, 4096), 2**22 // max(width, design.width))
    # Spark reads columns and then walks them row by row, which is quick while they fit in cache.
    read_rows = str(min(max(2**16 // len(design.columns), 256), 1024 if design.wide else 4096))
    return {
        "spark.sql.parquet.columnarReaderBatchSize": read_rows,
        "spark.sql.orc.columnarReaderBatchSize": read_rows,
        "spark.sql.execution.arrow.maxRecordsPerBatch": str(rows),
        "spark.sql.execution.arrow.maxBytesPerBatch": str(2**25),
        "spark.sql.execution.arrow.useLargeVarTypes": "false",
        "spark.sql.execution.arrow.compression.codec": "none",
    }
