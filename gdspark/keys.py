"""The columns that say which group a row is in, in a fit and in scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, FloatType, StructField

from gdspark.core import levels, sql
from gdspark.core.design import NUMBERS, TIMES, ColumnType, Design
from gdspark.core.notation import Mark, Notation, Text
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


@dataclass(frozen=True)
class _Match:
    """SQL for a key of the rows to score, and for the model's, in a form that they share.

    Where that form may be the same for two of the model's keys, `lossy` is the error's text, on
    either side of such a key.
    """

    key: str
    stored: str
    lossy: tuple[str, str] | None = None


def with_theta(
    df: DataFrame, fits: DataFrame, design: Design, by: Sequence[str]
) -> tuple[DataFrame, Coefficients]:
    """`df` with the θ of each row's group, from the `fits` of a model by group."""
    texts, read = _from_text(fits, design, by), descriptions(df) or {}
    matches, theta = [], "theta"
    for i, found in enumerate(columns.find(df, by)):
        own = fits.schema[f"k{i}"]
        written = read[found.name].notation if found.name in read else None
        matches.append(_match(found, own, texts.get(i), written))
        kind = conversion.column_type(found)
        if conversion.column_type(own) == "string" and kind not in (*NUMBERS, "string"):
            theta = _unless_lost(theta, found.name, kind, own.name, matches[i].stored)
    stored = [match.stored for match in matches]
    lossy = {i: match.lossy for i, match in enumerate(matches) if match.lossy}
    thetas = fits.selectExpr(
        *(f"{own} AS _gdspark_key_{i}" for i, own in enumerate(stored)),
        *(f"{_twin(f'k{i}', stored)} AS _gdspark_twin_{i}" for i in lossy),
        f"{theta} AS _gdspark_theta",
    )
    same = (F.expr(f"{match.key} <=> _gdspark_key_{i}") for i, match in enumerate(matches))
    joined = df.join(thetas, reduce(and_, same), "left")
    for i, (before, after) in lossy.items():
        refusal = sql.refusal(before, f"_gdspark_twin_{i}", after)
        checked = f"IF(_gdspark_twin_{i} IS NULL, _gdspark_theta, {refusal})"
        joined = joined.withColumn("_gdspark_theta", F.expr(checked))
    return joined, Coefficients.in_column("_gdspark_theta")


def _match(
    found: StructField, own: StructField, text: Text | None, read: Notation | None
) -> _Match:
    """`text` is how the model read the key from CSV, and `read` how the command read `found`."""
    kind, own_kind = conversion.column_type(found), conversion.column_type(own)
    # The cast drops a collation, as `group_keys` does.
    key = f"CAST({sql.name(found.name)} AS STRING)" if kind == "string" else sql.name(found.name)
    stored = own.name
    if kind == "string" and text:
        key = _canonical(key if read else cells.as_sql(found.name, key, text), text)
        if text.similar == "merge":
            key, stored = _folded(key, text), _folded(stored, text)
        return _Match(key, stored)
    if kind == "string" == own_kind and isinstance(read, Text):
        before = f"Key {found.name!r} holds a value that could be the model's group '"
        stored = cells.as_sql(found.name, stored, read)
        return _Match(key, stored, (before, f"' or another. {categories.TRIMMED}"))
    if kind == "string" and own_kind in TIMES:
        return _Match(f"coalesce({_moment(key, own_kind)}, {key})", _moment(stored, own_kind))
    if kind in ("string", "number") and own.dataType in (FloatType(), DoubleType()):
        before = f"Key {found.name!r} holds a value that could be the model's group "
        after = " or another that differs only as a float and a double do. Train on one type."
        if kind == "number":
            return _Match(_as_printed(key), _as_printed(stored), (before, after))
        number = conversion.level_text("number", _as_printed(categories.number_in(key, "point")))
        key = f"coalesce({number}, {_as_type(key, own_kind)})"
        return _Match(key, conversion.level_text("number", _as_printed(stored)), (before, after))
    if kind == "string" != own_kind:
        return _Match(_as_type(key, own_kind), conversion.level_text(own_kind, stored))
    if own_kind == "string" != kind:
        before = f"Key {found.name!r} has type {kind}, which cannot tell the model's group '"
        after = f"' from another of the same value. {categories.AS_TEXT}"
        key, stored = conversion.level_text(kind, key), _as_type(stored, kind, text)
        return _Match(key, stored, (before, after))
    return _Match(key, stored)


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


def _as_printed(number: str) -> str:
    """A double. A float's 0.1 is 0.1, even once it has been widened to 0.10000000149."""
    single, double = (f"CAST({number} AS {kind})" for kind in ("FLOAT", "DOUBLE"))
    printed = f"CAST(CAST({single} AS STRING) AS DOUBLE)"
    widened = f"{single} = {double} AND round({double}, 6) != {double}"
    return f"IF({widened}, {printed}, {double})"


def _moment(key: str, kind: ColumnType) -> str:
    """One text for each time, however it is spelled; null for what is no time."""
    if kind == "timestamp":
        # As text, the hour in which summer time ends would come twice.
        return f"concat('µs ', unix_micros(try_cast({key} AS TIMESTAMP_LTZ)))"
    return f"CAST(try_cast({key} AS TIMESTAMP_NTZ) AS STRING)"


def _unless_lost(theta: str, name: str, kind: ColumnType, own: str, stored: str) -> str:
    """Spark's reader types many spellings of a date, and writes back only one."""
    lost = sql.refusal(
        f"Key {name!r} has type {kind}, but the model's keys are text like '",
        own,
        f"'. {categories.AS_TEXT}",
    )
    return f"IF(CAST(try_cast({own} AS {kind}) AS STRING) != {stored}, {lost}, {theta})"


def _twin(own: str, stored: Sequence[str]) -> str:
    """A group's own key, if the rows to score cannot tell it from another group's."""
    spelling = f"coalesce(CAST({own} AS STRING), 'null')"
    alike = f"PARTITION BY {', '.join(stored)}"
    least, most = (f"{end}({spelling}) OVER ({alike})" for end in ("min", "max"))
    return f"IF({least} != {most}, {most}, NULL)"
