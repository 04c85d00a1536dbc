"""Applying --derive and --filter, and holding each derived column to what it meant to a model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from gdspark.app.expressions import Derived, fingerprints, makes_instants, mentioned, needed
from gdspark.app.options import Rows
from gdspark.app.text_uses import TextUses
from gdspark.core import sql
from gdspark.core.design import Feature
from gdspark.core.messages import root_cause
from gdspark.core.notation import Dates
from gdspark.core.sessions import UTC_NAMES, time_zone
from gdspark.data.csv.columns import Typed
from gdspark.data.table import Table
from gdspark.errors import InputError, SettingsError


def definitions(table: Table, rows: Rows) -> list[Derived]:
    derived = [Derived.parse(text) for text in rows.derive]
    taken = {column.lower() for column in table.frame.columns}
    for column in derived:
        if column.name.lower() in taken:
            # Scoring without the definition would then use the wrong column, and say nothing.
            raise SettingsError(f"There is already a column {column.name!r}. Derive a new name.")
        taken.add(column.name.lower())
    return derived


def marks(table: Table, read: Mapping[str, Typed], derived: Sequence[Derived]) -> dict[str, str]:
    """Each column's fingerprint, and after it the session's time zone where that may matter."""
    instants = [name for name, kind in table.frame.dtypes if kind == "timestamp"]
    instants += _times(read)
    result = fingerprints(derived)
    for name in result:
        steps = (column.sql for column in needed(derived, [name]))
        if any(mentioned(step, instants) or makes_instants(step) for step in steps):
            result[name] += f" {_zone(table)}"
    return result


def check_definitions(table: Table, rows: Rows, known: Iterable[Feature]) -> None:
    """Refuse a derived column that meant something else to a model."""
    now = {name.lower(): digest for name, digest in fingerprints(definitions(table, rows)).items()}
    for column in known:
        if not column.fingerprint or column.name.lower() not in now:
            continue
        digest, _, zone = column.fingerprint.partition(" ")
        if digest != now[column.name.lower()]:
            raise InputError(
                f"The model was fitted on another definition of the derived column "
                f"{column.name!r}. Give the --derive that train had."
            )
        if zone and zone != _zone(table):
            raise InputError(
                f"The model's column {column.name!r} was derived in the time zone {zone}, but this "
                f"session is in {_zone(table)}. {_set_zone(zone)}."
            )


def check_zone(
    table: Table, read: Mapping[str, Typed], derived: Sequence[Derived], condition: str
) -> None:
    """A time with no zone is read as UTC, so in another zone `hour` would not be the file's."""
    plain = [name for name, notation in _times(read).items() if not notation.zoned]
    used = mentioned("\n,".join([condition, *(column.sql for column in derived)]), plain)
    if used and (zone := _zone(table)) != "UTC":
        raise SettingsError(
            f"The times in {used[0]!r} name no zone and are read as UTC, but --filter and --derive "
            f"would see them in this session's zone, {zone}. {_set_zone('UTC')} to have them as "
            "they are written."
        )


def _times(read: Mapping[str, Typed]) -> dict[str, Dates]:
    notations = ((name, column.notation) for name, column in read.items())
    return {name: n for name, n in notations if isinstance(n, Dates) and n.timed}


def _zone(table: Table) -> str:
    zone = time_zone(table.frame.sparkSession)
    return "UTC" if re.match(UTC_NAMES, zone) else zone


def _set_zone(zone: str) -> str:
    return f"Run with TZ={zone} or with spark.sql.session.timeZone={zone}"


def with_text_uses(
    table: Table, read: Mapping[str, Typed], derived: list[Derived], condition: str
) -> tuple[list[Derived], str]:
    """The derived columns and the filter, with the cell wherever they take a number as text."""
    named = mentioned("\n,".join([condition, *(column.sql for column in derived)]), read)
    if not any(read[name].sql != sql.name(name) for name in named):
        return derived, condition
    typed = table.frame.selectExpr(*(f"{read[name].sql} AS {sql.name(name)}" for name in named))
    # Only the types matter, and a plan without the file's expressions is quick to analyse.
    empty = (f"CAST(NULL AS {kind}) AS {sql.name(name)}" for name, kind in typed.dtypes)
    numbers = [name for name, kind in typed.dtypes if kind == "double"]
    uses = TextUses(typed.sparkSession.range(0).selectExpr(*empty), numbers)
    rewritten = []
    for column in derived:
        with blaming(f"derive {column.name!r}"):
            rewritten.append(replace(column, sql=uses.derived(column)))
    return rewritten, uses.rewritten(condition)


def with_derived(frame: DataFrame, column: Derived, written: str) -> DataFrame:
    """A null made from valid input would pass for missing data, and its row would be dropped."""
    name, inputs = sql.name(column.name), mentioned(column.sql, frame.columns)
    with blaming(f"derive {column.name!r}"):
        extended = frame.selectExpr("*", f"{column.sql}\nAS {name}")
        types = dict(extended.dtypes)

    def absent(name: str) -> str:
        nan = f" OR isnan({sql.name(name)})" if types[name] in ("double", "float") else ""
        return f"({sql.name(name)} IS NULL{nan})"

    wrong = " AND NOT ".join(map(absent, [column.name, *inputs]))
    values = [f"concat({sql.text(n + ' = ')}, CAST({sql.name(n)} AS STRING))" for n in inputs]
    refusal = sql.refusal(
        f"The derived column {column.name!r}, {written}, has no value where ",
        f"concat_ws(', ', {', '.join(values)})" if values else "'it has no input'",
        ". Leave such rows out with --filter, or handle them in the expression.",
    )
    checked = f"CASE WHEN {wrong} THEN {refusal} ELSE {name} END AS {name}"
    return extended.selectExpr(*map(sql.name, frame.columns), checked)


@contextmanager
def blaming(setting: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise SettingsError(f"In {setting}: {root_cause(error)}") from None
