"""Splitting rows at random, whatever their values.

A row's side is a hash of the seed and of the row's *identity*: something that tells it from every
other row, equal ones included, and that a later pass or a retried task will find again.
"""

import re
from collections.abc import Sequence

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gdspark.core import sql
from gdspark.engine import plans
from gdspark.errors import SettingsError

MAX_FOLDS = 100
_ORDERED_NODE = re.compile(
    r"[ :+-]*(Project|Filter|Generate|Union|Range|LocalRelation|LogicalRDD|Relation(?!.*JDBC))"
)


def held_out(identity: Sequence[str], seed: int, share: float) -> str:
    """SQL that is true for about this share of the identities, which are SQL too."""
    return f"{_uniform(identity, seed)} < {sql.number(share)}"


def fold(identity: Sequence[str], seed: int, count: object) -> str:
    """SQL for a fold from 0 up to `count`, drawn independently of `held_out`."""
    if not isinstance(count, int) or not 2 <= count <= MAX_FOLDS:
        raise SettingsError(f"folds is {count!r}; use a count from 2 to {MAX_FOLDS}, or a column.")
    draw = _uniform([sql.text("fold"), *identity], seed)
    return f"floor({draw} * {count})"


def place_in_files(frame: DataFrame, path: str | None) -> str | None:
    """SQL for a hash of each row's file and its number there, where Spark knows them: in Parquet.

    It costs no pass, and outlasts new files, new columns and a move of the input at `path`.
    """
    try:
        frame.selectExpr("_metadata.row_index", "_metadata.file_path").columns  # noqa: B018
    except AnalysisException:
        return None
    files = [file.split("/") for file in frame.inputFiles()]
    if not files:
        return None
    if len(files) == 1 and files[0][-1] == (path or "").rpartition("/")[2]:
        return "xxhash64(_metadata.row_index)"
    depth = 1
    while "=" in files[0][-depth - 1] or len({tuple(f[-depth:]) for f in files}) < len(files):
        depth += 1
    return f"xxhash64(substring_index(_metadata.file_path, '/', {-depth}), _metadata.row_index)"


def content(frame: DataFrame) -> str:
    """SQL for a hash of every column. Equal rows share it until they are `told_apart`."""
    values = []
    for name, kind in frame.dtypes:
        column = sql.name(name)
        # Spark hashes no map, and passes over a null as if the column were not there.
        hashable = f"CAST({column} AS STRING)" if re.search("map<|variant", kind) else column
        values += [hashable, f"isnull({column})"]
    return f"xxhash64({', '.join(values)})"


def told_apart(frame: DataFrame, column: str) -> DataFrame:
    """`frame` with the `content` in `column` made an identity, by numbering equal rows.

    Which of two equal rows gets which number makes no difference. It costs a shuffle.
    """
    if plans.is_local(frame):
        # A cached plan would keep all 200 default partitions.
        frame = frame.repartition(int(plans.cores(frame)), column)
    # With a constant order there is one key to sort by, which Spark does by radix.
    number = f"row_number() OVER (PARTITION BY {column} ORDER BY true)"
    others = (sql.name(name) for name in frame.columns if name != column)
    return frame.selectExpr(*others, f"xxhash64({column}, {number}) AS {column}")


def in_order(frame: DataFrame) -> tuple[DataFrame, str]:
    """`frame`, and SQL for each row's place in it: an identity for work that takes one pass.

    Rows leave a shuffle in any order, so there each partition is sorted first.
    """
    if not _keeps_order(frame):
        renamed = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
        ordered = renamed.sortWithinPartitions(F.expr(content(renamed)))
        frame = ordered.toDF(*frame.columns)
    return frame, "monotonically_increasing_id()"


def _keeps_order(frame: DataFrame) -> bool:
    if not plans.is_classic(frame):
        return False
    plan = frame._jdf.queryExecution().optimizedPlan().treeString()
    return all(map(_ORDERED_NODE.match, plan.splitlines()))


def _uniform(values: Sequence[str], seed: int) -> str:
    """SQL for a number in [0, 1)."""
    hashed = f"xxhash64({int(seed)}L, {', '.join(values)})"
    return f"(CAST(shiftrightunsigned({hashed}, 11) AS DOUBLE) / {sql.number(2**53)})"
