"""Passes in NumPy on the workers, for more terms than SQL aggregates handle well.

`FrameBlocks` needs only the DataFrame API. `ResidentBlocks` is the speed-up for a classic session.
"""

import math
import pickle
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from gdspark.core.design import Design, Floats
from gdspark.core.formulas import Formula, Sums, TransformedProducts
from gdspark.engine import parcels, plans, tasks, transport
from gdspark.engine.decoding import Decoded, Decoder

if TYPE_CHECKING:
    from pyspark import RDD

# The most bytes of partial sums that the driver receives in a pass, unless one alone is more.
DRIVER_BYTES = 2**25
FAN_IN = 16


class Blocks(Protocol):
    def run(self, task: tasks.Task, arrivals: int) -> list[Sums]:
        """One pass. Partial sums merge on the executors until at most `arrivals` are left."""


class ArrowPasses:
    """Passes over the columns of `data.columns.finished`. `keep` holds blocks between passes."""

    def __init__(self, frame: DataFrame, design: Design, keep: bool, cleanup: ExitStack) -> None:
        self._design, decoder = design, Decoder(design)
        frame = frame.selectExpr(*decoder.selection())
        self._blocks: Blocks = FrameBlocks(frame, decoder)
        if plans.is_classic(frame):
            self._blocks = ResidentBlocks(frame, decoder, keep, cleanup)

    def summarize(self, origin: Floats) -> Sums:
        """Each block is summed about its own mean, so `origin` is not needed."""
        return self._run(tasks.Summarize(self._design), matrix=not self._design.wide)

    def total(self, formula: Formula, centre: Floats) -> Sums:
        return self._run(tasks.Apply(formula, centre), isinstance(formula, TransformedProducts))

    def _run(self, task: tasks.Task, matrix: bool) -> Sums:
        k = self._design.width + 1
        size = 8 * k * (k if matrix else 1) + 1000
        return tasks.merge_all(self._blocks.run(task, max(DRIVER_BYTES // size, 2)))


class FrameBlocks:
    def __init__(self, frame: DataFrame, decoder: Decoder) -> None:
        self._frame, self._decoder = frame, decoder

    def run(self, task: tasks.Task, arrivals: int) -> list[Sums]:
        decoder = self._decoder

        def packed(sums: Sums) -> Iterator[pa.RecordBatch]:
            if sums:
                yield pa.record_batch({"sums": [pickle.dumps(sums, protocol=5)]})

        def first(batches: Any) -> Iterator[pa.RecordBatch]:
            return packed(tasks.over(task, map(decoder, batches)))

        def again(batches: Any) -> Iterator[pa.RecordBatch]:
            parts = (pickle.loads(value.as_py()) for batch in batches for value in batch["sums"])
            return packed(tasks.merge_all(parts))

        partial = self._frame.mapInArrow(first, "sums binary")
        # The number of partitions is not known here. Large sums get one more level.
        for count in (FAN_IN, 1) if arrivals < FAN_IN else (1,):
            partial = partial.repartition(count).mapInArrow(again, "sums binary")
        return [pickle.loads(row[0]) for row in partial.collect()]


class ResidentBlocks:
    """Decodes once. With a local master the blocks then wait in files, which the page cache
    serves several times faster than Spark's own cache, which a cluster or a full disk uses.
    """

    def __init__(self, frame: DataFrame, decoder: Decoder, keep: bool, cleanup: ExitStack) -> None:
        self._context = context = frame.sparkSession.sparkContext
        self._frame, self._cleanup = frame, cleanup
        self._folder: Path | None = None
        self._written = False
        self._blocks = transport.batches(frame, decoder.design).map(decoder)
        encrypted = context.getConf().get("spark.io.encryption.enabled", "false").lower() == "true"
        local = plans.is_local(frame) and not encrypted
        if keep and local and tasks.has_room(Path(str(context._temp_dir))):
            self._folder = Path(tempfile.mkdtemp(prefix="gdspark-", dir=context._temp_dir))
            cleanup.callback(shutil.rmtree, self._folder, ignore_errors=True)
        elif keep:
            self._keep_in_spark()

    def run(self, task: tasks.Task, arrivals: int) -> list[Sums]:
        partial = self._source().mapPartitionsWithIndex(
            lambda i, blocks: parcels.packed(tasks.over(task, blocks), i)
        )
        while (count := partial.getNumPartitions()) > arrivals:
            count = max(math.ceil(count / FAN_IN), arrivals)
            gathered = partial.keyBy(lambda parcel: parcel.sender).partitionBy(count, int).values()
            partial = gathered.mapPartitionsWithIndex(
                lambda i, parts: parcels.packed(tasks.merge_all(parcels.unpacked(parts)), i)
            )
        with plans.in_session(self._frame):
            return list(parcels.unpacked(partial.collect()))

    def _keep_in_spark(self) -> None:
        self._folder = None
        self._cleanup.callback(self._blocks.persist(StorageLevel.MEMORY_AND_DISK).unpersist)

    def _source(self) -> "RDD[Decoded]":
        if self._folder is None:
            return self._blocks
        paths = [self._folder / str(i) for i in range(self._blocks.getNumPartitions())]
        if paths and all(path.exists() for path in paths):
            # A task's input, even an empty one, ends some 40 ms late (TCP's delayed ACK), so the
            # work comes first. It is still read, or Spark would not use that worker again.
            nothing: RDD[Decoded] = self._context.parallelize([], len(paths))
            return nothing.mapPartitionsWithIndex(
                lambda i, end: chain(tasks.restored(paths[i]), end)
            )
        if self._written:
            # The disk ran short during the first pass.
            shutil.rmtree(self._folder, ignore_errors=True)
            self._keep_in_spark()
            return self._blocks
        self._written = True
        return self._blocks.mapPartitionsWithIndex(lambda i, blocks: tasks.stored(blocks, paths[i]))
