"""What a schema cannot tell: a category's levels, a vector's size, what a string holds."""

from collections import Counter
from dataclasses import replace

from pyspark.sql import DataFrame

from gdspark.core import sql
from gdspark.core.design import MAX_DENSE_TERMS, MAX_LEVELS, MAX_SPARSE_TERMS, Design, Feature
from gdspark.data import columns, conversion
from gdspark.data.text import dates
from gdspark.errors import InputError

_ISO = dates.spelled("2024-01-31", timed=True).pattern


def with_times(df: DataFrame, design: Design) -> Design:
    """Mark each string column that begins with an ISO date. Reads only the first rows."""
    strings = [f.name for f in design.features if f.type == "string" and f.levels is None]
    if not strings:
        return design
    head = df.selectExpr(*map(sql.name, strings)).head(100)
    times = set()
    for i, name in enumerate(strings):
        if any(_ISO.fits(row[i]) for row in head if row[i]):
            times.add(name)
    features = (replace(f, type="time_string") if f.name in times else f for f in design.features)
    return replace(design, features=tuple(features))


def completed(frame: DataFrame, design: Design) -> Design:
    """The design with its levels and sizes, from `columns.prepared`. One pass if any category."""
    features = [
        replace(f, size=_size(frame, f, f"c{i}")) if f.size == 0 else f
        for i, f in enumerate(design.features)
    ]
    if places := [i for i, f in enumerate(features) if f.levels is not None]:
        listed = ", ".join(f"c{i}" for i in places)
        each = (
            f"posexplode(array({listed}))" if places[1:] else f"inline(array(struct(0, {listed})))"
        )
        # If this limit cuts the list short, some column is over its own limit.
        rows = frame.selectExpr(each).distinct().head((MAX_LEVELS + 1) * len(places) + 1)
        for position, i in enumerate(places):
            levels = {level for at, level in rows if at == position and level is not None}
            _check_levels(features[i], len(levels))
            features[i] = features[i].with_levels(levels)
    return checked_width(replace(design, features=tuple(features)))


def _size(frame: DataFrame, feature: Feature, column: str) -> int:
    first = frame.where(f"{column} IS NOT NULL").select(
        columns.unpacked(feature, feature, column).alias("v")
    )
    row = first.selectExpr(conversion.length(feature, "v")).head()
    # With no row to look at, any size will do: the fit ends on "no rows".
    return 1 if row is None else int(row[0])


def _check_levels(feature: Feature, count: int) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"Category {feature.name!r} has more than {MAX_LEVELS:,} levels, the limit. "
            "Merge rare levels, fit a model per level, or hash it into a sparse vector."
        )


def checked_width(design: Design) -> Design:
    for feature in design.features:
        _check_levels(feature, len(feature.levels or ()))
        if feature.size == 0:
            raise InputError(f"Column {feature.name!r} has no elements. Leave it out.")
    dense = replace(design, features=tuple(f for f in design.features if f.type != "vector"))
    if dense.wide or design.width > MAX_SPARSE_TERMS + MAX_DENSE_TERMS:
        raise InputError(
            f"The features make {design.width:,} terms. The limit is {MAX_DENSE_TERMS:,}, and "
            f"{MAX_SPARSE_TERMS:,} more in ML vector columns. Use fewer, or hash them."
        )
    if not design.wide and (
        twice := [name for name, n in Counter(design.slot_names).items() if n > 1]
    ):
        raise InputError(f"Two terms would both be named {twice[0]!r}. Rename a column.")
    return design
