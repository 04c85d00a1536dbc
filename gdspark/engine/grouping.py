"""Moments by key, as DataFrames that stay distributed.

Each task first sums its own rows by key, so a group that holds most of the rows costs the shuffle
no more than any other.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, Row
from pyspark.sql import types as T

from gdspark.core.design import Design
from gdspark.core.moments import Moments
from gdspark.core.pieces import has_many_levels
from gdspark.core.settings import Settings
from gdspark.core.summary import Summary, row_counts
from gdspark.engine import plans, transport
from gdspark.engine.decoding import Decoder
from gdspark.engine.group_tasks import FIT_COLUMNS, MOMENTS_COLUMNS, MergeByKey, SumByKey
from gdspark.engine.piece_tasks import PIECE_COLUMNS, MergePieces, SumPieces


def keys_of(frame: DataFrame) -> tuple[str, ...]:
    return tuple(name for name in frame.columns if name[0] == "k" and name[1:].isdigit())


def partial_moments(frame: DataFrame, design: Design) -> DataFrame:
    """From `data.columns.finished`. A key may have several rows, until `merged`."""
    keys = keys_of(frame)
    frame = frame.selectExpr(*keys, *Decoder(design).selection())
    task, columns = (
        (SumPieces, PIECE_COLUMNS) if has_many_levels(design) else (SumByKey, MOMENTS_COLUMNS)
    )
    return transport.reduced(frame, design, task(design, keys), _schema(frame, keys, columns))


def merged(
    partial: DataFrame,
    design: Design,
    layouts: Sequence[Design] = (),
    settings: Settings | None = None,
) -> DataFrame:
    """One row a key: its moments, or with `settings` its fit."""
    keys = keys_of(partial)
    columns = FIT_COLUMNS if settings else MOMENTS_COLUMNS
    merge = MergePieces if has_many_levels(design) else MergeByKey
    task = merge(design, keys, layouts, settings)
    # A cached plan keeps all 200 default partitions, and each would be a Python task.
    count: list[Any] = [int(plans.cores(partial))] if plans.is_local(partial) else []
    ordered = partial.repartition(*count, *keys).sortWithinPartitions(*keys)
    return ordered.mapInArrow(task, _schema(partial, keys, columns))


def summary_of(row: Row, design: Design) -> Summary:
    moments = Moments.unpacked(np.array(row["moments"]), design.width + 1)
    return Summary(design, moments, row_counts(design, float(moments.count), row["tally"]))


def tally_sums(design: Design) -> str:
    """The aggregate of column `tally`."""
    return (
        f"array({', '.join(f'sum(tally[{i}])' for i in range(2 + len(design.columns)))}) AS tally"
    )


def _schema(frame: DataFrame, keys: Sequence[str], columns: str) -> str:
    types: dict[str, T.DataType] = {field.name: field.dataType for field in frame.schema.fields}
    return ", ".join([*(f"{key} {types[key].simpleString()}" for key in keys), columns])
