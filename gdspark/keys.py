"""The columns that say which group a row is in, in a fit and in scoring."""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gdspark.core import sql
from gdspark.core.design import Design
from gdspark.core.settings import as_names
from gdspark.data import columns, conversion
from gdspark.engine.prediction import Coefficients
from gdspark.errors import InputError

# What the table of groups has beside the keys.
TABLE_COLUMNS = (
    "status", "rows", "rows_dropped", "intercept", "coefficients", "standard_errors", "r2", "rmse",
)  # fmt: skip


def group_keys(df: DataFrame, by: str | Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """The key columns as `df` spells them, and SQL for each."""
    fields, keys = columns.find(df, as_names("by", by)), []
    for found in fields:
        if found.name.lower() in TABLE_COLUMNS:
            raise InputError(f"The table of groups has its own {found.name!r}. Rename that key.")
        if conversion.column_type(found) in ("array", "vector") or fields.count(found) > 1:
            raise InputError(f"Key {found.name!r} is a list, or is named twice. Leave it out.")
        key, kind = sql.name(found.name), found.dataType.simpleString()
        # Adding 0 turns −0.0 into 0.0, which Spark counts as the same key.
        key += " + 0" * (kind in ("float", "double"))
        # Workers compare text by its bytes, so Spark must not sort it by a collation.
        keys.append(f"CAST({key} AS STRING)" if kind.startswith("string collate") else key)
    return tuple(found.name for found in fields), keys


def with_theta(
    df: DataFrame, fits: DataFrame, design: Design, by: Sequence[str]
) -> tuple[DataFrame, Coefficients]:
    """`df` with the θ of each row's group, from the `fits` of a model by group."""
    matches, renamed = [], []
    for i, found in enumerate(columns.find(df, by)):
        key, stored = sql.name(found.name), fits.schema[f"k{i}"].dataType.simpleString()
        renamed.append(f"k{i} AS _gdspark_key_{i}")
        own = f"_gdspark_key_{i}"
        if (stored == "string") != (found.dataType.simpleString() == "string"):
            # A CSV's keys are text. Left to itself, Spark would fail on them or match nulls.
            key, own = f"CAST({key} AS STRING)", f"CAST({own} AS STRING)"
        matches.append(F.expr(f"{key} <=> {own}"))
    thetas = fits.selectExpr(*renamed, "theta AS _gdspark_theta")
    joined = df.join(thetas, reduce(and_, matches), "left")
    return joined, Coefficients.in_column("_gdspark_theta")
