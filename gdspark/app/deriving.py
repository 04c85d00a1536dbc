"""Applying --derive and --filter to the typed input."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from gdspark.app.expressions import Derived, mentioned
from gdspark.app.options import Rows
from gdspark.app.text_uses import TextUses
from gdspark.core import sql
from gdspark.core.messages import root_cause
from gdspark.core.notation import Numbers
from gdspark.data.csv.columns import Typed
from gdspark.data.table import Table
from gdspark.errors import SettingsError


def definitions(table: Table, rows: Rows) -> list[Derived]:
    derived = [Derived.parse(text) for text in rows.derive]
    taken = {column.lower() for column in table.frame.columns}
    for column in derived:
        if column.name.lower() in taken:
            # Scoring without the definition would then use the wrong column, and say nothing.
            raise SettingsError(f"There is already a column {column.name!r}. Derive a new name.")
        taken.add(column.name.lower())
    return derived


def input_types(table: Table, read: Mapping[str, Typed], names: Sequence[str]) -> dict[str, str]:
    """The type of each of these columns, once it is read."""
    values = [f"{read[name].sql} AS {sql.name(name)}" for name in names]
    return dict(table.frame.selectExpr(*values).dtypes) if values else {}


def with_text_uses(
    table: Table,
    read: Mapping[str, Typed],
    types: Mapping[str, str],
    derived: list[Derived],
    condition: str,
) -> tuple[list[Derived], str]:
    """The derived columns and the filter, with the cell wherever a typed column is text."""
    from_text = [name for name in types if read[name].sql != sql.name(name)]
    if not from_text:
        return derived, condition
    # Only the types matter, and a plan without the file's expressions is quick to analyse.
    empty = (f"CAST(NULL AS {kind}) AS {sql.name(name)}" for name, kind in types.items())
    notations = {n: read[n].notation or Numbers() for n in from_text if types[n] != "string"}
    uses = TextUses(table.frame.sparkSession.range(0).selectExpr(*empty), notations)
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
