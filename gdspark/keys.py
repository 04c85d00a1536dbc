"""The columns that say which group a row is in, in a fit and in scoring."""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gdspark.core import levels, sql
from gdspark.core.design import NUMBERS, ColumnType, Design
from gdspark.core.notation import Mark, Text
from gdspark.core.settings import as_names
from gdspark.data import categories, columns, conversion
from gdspark.data.described import descriptions
from gdspark.data.text import cells
from gdspark.data.text.accents import composed
from gdspark.data.text.patterns import one_of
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


def settled(partial: DataFrame, design: Design, by: Sequence[str]) -> DataFrame:
    """Moments by key, with one spelling for the keys from CSV that mean the same."""
    for i, text in _from_text(partial, design, by).items():
        partial = partial.withColumn(f"k{i}", F.expr(_canonical(f"k{i}", text)))
        if text.similar == "merge":
            plainest = f"min_by(k{i}, struct(length(k{i}), k{i} != initcap(k{i}), k{i}))"
            chosen = f"{plainest} OVER (PARTITION BY {_folded(f'k{i}', text)})"
            partial = partial.withColumn(f"k{i}", F.expr(chosen))
    return partial


def check_distinct(fits: DataFrame, design: Design, by: Sequence[str]) -> None:
    """Refuse keys such as Oslo and oslo. One job over `fits` for each key of words from CSV."""
    for i, text in _from_text(fits, design, by).items():
        if text.similar is None and not text.figures:
            alike = fits.groupBy(F.expr(_folded(f"k{i}", text)).alias("folded"))
            ends = alike.agg(F.min(f"k{i}").alias("first"), F.max(f"k{i}").alias("last"))
            if row := ends.where("first != last").head():
                raise levels.too_similar(by[i], row["first"], row["last"])


def with_theta(
    df: DataFrame, fits: DataFrame, design: Design, by: Sequence[str]
) -> tuple[DataFrame, Coefficients]:
    """`df` with the θ of each row's group, from the `fits` of a model by group."""
    texts, read = _from_text(fits, design, by), descriptions(df) or {}
    keys, stored, retyped = [], [], []
    for i, found in enumerate(columns.find(df, by)):
        key, own, text = sql.name(found.name), f"k{i}", texts.get(i)
        kind, own_kind = map(conversion.column_type, (found, fits.schema[own]))
        # The cast drops a collation, as `group_keys` does.
        key = f"CAST({key} AS STRING)" if kind == "string" else key
        if kind == "string" and text:
            key = key if found.name in read else cells.as_sql(found.name, key, text)
            key = _canonical(key, text)
            if text.similar == "merge":
                key, own = _folded(key, text), _folded(own, text)
        elif kind == "string" != own_kind:
            key, own = _as_type(key, own_kind), conversion.level_text(own_kind, own)
        elif own_kind == "string" != kind:
            key, own = conversion.level_text(kind, key), _as_type(own, kind, text)
            retyped.append((i, found.name, kind))
        keys.append(key)
        stored.append(own)
    theta = _checked_theta(stored, retyped) if retyped else "theta"
    thetas = fits.selectExpr(
        *(f"{own} AS _gdspark_key_{i}" for i, own in enumerate(stored)),
        f"{theta} AS _gdspark_theta",
    )
    matches = (F.expr(f"{key} <=> _gdspark_key_{i}") for i, key in enumerate(keys))
    return df.join(thetas, reduce(and_, matches), "left"), Coefficients.in_column("_gdspark_theta")


def _from_text(frame: DataFrame, design: Design, by: Sequence[str]) -> dict[int, Text]:
    """The notation of each key that was read from CSV, by its place."""
    notations = {column.name: column.notation for column in (*design.features, *design.others)}
    return {
        i: text
        for i, name in enumerate(by)
        if isinstance(text := notations.get(name), Text)
        and conversion.column_type(frame.schema[f"k{i}"]) == "string"
    }


def _canonical(key: str, text: Text) -> str:
    """With accents composed, and with numbers and booleans by value."""
    by_value = text.figures and text.similar != "keep"

    def careful(cell: str) -> str:
        return _by_value(composed(cell), text.decimal) if by_value else composed(cell)

    def plain(cell: str) -> str:
        return f"{cell} RLIKE '^[0-9]*$'" if by_value else f"octet_length({cell}) = length({cell})"

    return f"IF({plain(key)}, {key}, {cells.aside(key, careful)})"


def _by_value(key: str, decimal: Mark | None, zeros: bool = False) -> str:
    def named(cell: str) -> str:
        number = conversion.level_text("number", categories.number_in(cell, decimal, zeros))
        truth = f"IF({one_of(f'lower({cell})', levels.TRUTHS)}, lower({cell}), NULL)"
        return f"coalesce({number}, {truth}, {cell})"

    return cells.aside(key, named)


def _folded(key: str, text: Text) -> str:
    return categories.folded(_by_value(key, text.decimal))


def _as_type(key: str, kind: ColumnType, text: Text | None = None) -> str:
    """`conversion.level_text` of what the text `key` becomes in a column of type `kind`."""
    if kind in (*NUMBERS, "boolean"):
        return _by_value(key, text.decimal if text else "point", zeros=True)
    return key


def _checked_theta(stored: Sequence[str], retyped: Sequence[tuple[int, str, ColumnType]]) -> str:
    """θ, unless typing a key has lost its spelling: two groups look alike, or one cannot match."""
    cases = []
    for i, name, kind in retyped:
        start = f"Key {name!r} has type {kind}, "
        lost = sql.refusal(
            f"{start}but the model's keys are text like '", f"k{i}", f"'. {categories.AS_TEXT}"
        )
        if kind not in NUMBERS:
            # Spark's reader types many spellings of a date, and writes back only one.
            written = f"CAST(try_cast(k{i} AS {kind}) AS STRING)"
            cases.append(f"WHEN {written} != {stored[i]} THEN {lost}")
        twice = sql.refusal(
            f"{start}which cannot tell the model's group '",
            f"k{i}",
            f"' from another of the same value. {categories.AS_TEXT}",
        )
        spellings = f"PARTITION BY {', '.join(stored)}"
        cases.append(f"WHEN min(k{i}) OVER ({spellings}) != k{i} THEN {twice}")
    return f"CASE {' '.join(cases)} ELSE theta END"
