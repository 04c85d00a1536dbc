"""Parquet and ORC files as one table, which has every column that any of them has."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import reduce

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import (
    AtomicType,
    DataType,
    DoubleType,
    FloatType,
    NullType,
    NumericType,
    StringType,
    StructField,
    TimestampNTZType,
    TimestampType,
)

from gdspark.core import sql
from gdspark.core.globs import escaped
from gdspark.core.sessions import setting
from gdspark.data.failures import translated
from gdspark.data.footers import Footer, footers
from gdspark.data.listing import Listing
from gdspark.errors import InputError

log = logging.getLogger(__name__)

_NANOSECONDS_AS_INTEGERS = "spark.sql.legacy.parquet.nanosAsLong"


@dataclass(frozen=True)
class _Column:
    """`meant` differs from the stored type for a time in nanoseconds, and for no type at all."""

    stored: StructField
    meant: DataType

    def sql(self) -> str:
        name = sql.name(self.stored.name)
        if self.meant == self.stored.dataType:
            return name
        if self.meant == NullType():
            return "NULL"
        microseconds = f"(({name} - pmod({name}, 1000)) DIV 1000)"
        if self.meant == TimestampType():
            return f"timestamp_micros({microseconds})"
        # A cast from an instant would go by the session's time zone.
        elapsed = f"make_dt_interval(0, 0, 0, 0.000001) * {microseconds}"
        return f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + {elapsed}"


@dataclass
class _Group:
    """Files that one scan can read. `columns` are keyed by their names in lower case."""

    paths: list[str]
    columns: dict[str, _Column]

    def agrees_with(self, other: "_Group") -> bool:
        pairs = ((self.columns.get(key, theirs), theirs) for key, theirs in other.columns.items())
        return all((a.stored.dataType, a.meant) == (b.stored.dataType, b.meant) for a, b in pairs)


def columnar(listing: Listing, format: str) -> DataFrame:
    """Reads each file's footer, and no rows."""
    try:
        frame = listing.load(format, mergeSchema=True)
        frame.columns  # noqa: B018 - Spark Connect looks at an input only when asked.
    except (PySparkException, Py4JJavaError):
        if not (groups := _groups(listing, format)):
            raise
        return _united(listing, format, groups)
    return frame


def _groups(listing: Listing, format: str) -> list[_Group]:
    """As few groups as the types allow; none if no file can be read."""
    alike: dict[Footer | str, list[str]] = defaultdict(list)
    known = footers(listing) if format == "parquet" else {}
    for path in listing.paths:
        alike[known.get(path) or path].append(path)
    groups: list[_Group] = []
    damaged = []
    for key, paths in alike.items():
        columns = _columns(listing, format, paths[0], key if isinstance(key, Footer) else None)
        new = _Group(paths, columns)
        if not columns:
            damaged += paths
        elif group := next(filter(new.agrees_with, groups), None):
            group.paths += paths
            group.columns |= {k: c for k, c in columns.items() if k not in group.columns}
        else:
            groups.append(new)
    if groups:
        # A scan fails on these by name, unless its window leaves their folders out.
        groups[0].paths += damaged
    return groups


def _columns(listing: Listing, format: str, path: str, footer: Footer | None) -> dict[str, _Column]:
    """The columns of one file; none if it is damaged."""
    if footer is None:
        # An outage is no damage: `translated` lets that through, as a StorageError.
        with suppress(PySparkException, Py4JJavaError, InputError), translated():
            fields = listing.spark.read.load(escaped(path), format).schema.fields
            return {field.name.lower(): _Column(field, field.dataType) for field in fields}
        return {}
    has_nanoseconds = footer.nanoseconds_utc or footer.nanoseconds_local
    with _nanoseconds_as_integers(listing.spark) if has_nanoseconds else nullcontext():
        fields = listing.spark.read.load(escaped(path), format).schema.fields
    meant: dict[str, DataType] = {
        **dict.fromkeys(footer.nanoseconds_utc, TimestampType()),
        **dict.fromkeys(footer.nanoseconds_local, TimestampNTZType()),
    }
    for nested in sorted(meant.keys() - {field.name for field in fields}):
        log.warning("The nested time %r is read as nanoseconds since 1970.", nested)
    # pandas gives no type to a column of nulls, and Spark takes it for integers.
    meant |= dict.fromkeys(footer.untyped, NullType())
    return {f.name.lower(): _Column(f, meant.get(f.name, f.dataType)) for f in fields}


@contextmanager
def _nanoseconds_as_integers(spark: SparkSession) -> Iterator[None]:
    """Spark has no reader's option for this. A scan that is given its schema does not need it."""
    before = setting(spark, _NANOSECONDS_AS_INTEGERS, "false")
    spark.conf.set(_NANOSECONDS_AS_INTEGERS, "true")
    try:
        yield
    finally:
        spark.conf.set(_NANOSECONDS_AS_INTEGERS, before)


def _united(listing: Listing, format: str, groups: Sequence[_Group]) -> DataFrame:
    folders = {field.name.lower() for field in listing.partitions}
    keys = {key for group in groups for key in group.columns} - folders
    common = {key: _common_type(key, groups) for key in keys}
    frames = []
    for group in groups:
        schema = listing.with_partitions([column.stored for column in group.columns.values()])
        if len(groups) == 1:
            frame = listing.load(format, schema=schema)
        else:
            frame = listing.load_some(group.paths, format, schema=schema)
        values = []
        for name in frame.columns:
            key = name.lower()
            value = sql.name(name) if key in folders else group.columns[key].sql()
            if kind := common.get(key):
                value = f"CAST({value} AS {kind})"
            values.append(f"{value} AS {sql.name(name)}")
        frames.append(frame.selectExpr(*values))
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)


def _common_type(key: str, groups: Sequence[_Group]) -> str | None:
    """The type that holds this column's values from every file; None to leave that to Spark."""
    examples = {g.columns[key].meant: g.paths[0] for g in groups if key in g.columns}
    kinds = [kind for kind in examples if kind != NullType()]
    if not kinds:
        return "STRING"  # Spark cannot write a column of no type.
    if len(kinds) == 1 or not any(isinstance(kind, AtomicType) for kind in kinds):
        return None
    if all(isinstance(kind, NumericType) for kind in kinds):
        return "DOUBLE" if {FloatType(), DoubleType()} & set(kinds) else None
    if StringType() in kinds and all(isinstance(kind, AtomicType) for kind in kinds):
        return "STRING"
    name = next(group.columns[key].stored.name for group in groups if key in group.columns)
    found = ", but ".join(f"{kind.simpleString()} in {examples[kind]}" for kind in kinds)
    raise InputError(
        f"Column {name!r} is {found}. Write the files with one type, or choose some with a glob."
    )
