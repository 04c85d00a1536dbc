"""Spark's CSV reader, set up from the head, with a check of every record's width."""

import re
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DateType, StringType, StructField, StructType

from gdspark.core import sql
from gdspark.data.csv.dialect import Record
from gdspark.data.csv.head import Head, charset, load, wide_characters
from gdspark.data.csv.layout import Layout, tidy
from gdspark.data.text.patterns import Pattern, one_of
from gdspark.errors import InputError

_MALFORMED = "_gdspark_malformed"
# Spark would substitute ${...} in a name, and may not see the rest as Python does.
_AWKWARD = re.compile("[\n\ufffd]|\\$\\{")
_IN = "' in "
_TOTALS = [
    spell(word) + colon
    for word in ("Total", "Totals", "Grand Total", "Grand total", "Sum")
    for spell in (str, str.upper, str.lower)
    for colon in ("", ":")
]


def scan(spark: SparkSession, head: Head, layout: Layout) -> DataFrame:
    """Every record, as strings. Runs no job, unless several files have title rows or odd names."""
    source, dialect = head.source, layout.dialect
    # A key such as store=007 would otherwise become the number 7.
    partitions = [
        field if field.dataType == DateType() else StructField(field.name, StringType())
        for field in head.text.schema.fields[1:]
    ]
    folders = [field.name for field in partitions]
    own_names = _checkable_names(layout, folders)
    fields = own_names or [f"_gdspark_{i}" for i in range(layout.width)]
    strings = [StructField(name, StringType()) for name in (*fields, _MALFORMED)]
    multiline = layout.multiline if source.multiline is None else source.multiline
    frame = load(
        spark,
        source,
        "csv",
        schema=StructType([*strings, *partitions]),
        sep=dialect.separator.replace("\\", "\\\\"),
        escape=dialect.escape,
        ignoreLeadingWhiteSpace=dialect.padded,
        encoding=charset(source),
        multiLine=multiline or wide_characters(source),
        header=bool(own_names),
        enforceSchema=False,
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=_MALFORMED,
        # A pruning parser does not count a record's fields, nor compare whole headers.
        columnPruning=False,
    )
    above = [] if own_names else _above_the_data(head, layout)
    columns = [sql.name(field) for field in fields]
    kept = frame.where(_is_data(columns, above, head, layout))
    if above or source.totals == "drop":
        # Spark 3.5 would merge a later filter with ours, and might type a title's cells first.
        # A generator stops that, yet lets a filter on partition folders through.
        barrier = f"inline(array(struct({', '.join(columns)})))"
        kept = kept.selectExpr(barrier, *map(sql.name, folders))
    return kept.drop(_MALFORMED).toDF(*layout.names(folders), *folders)


def _checkable_names(layout: Layout, folders: Sequence[str]) -> list[str] | None:
    """The header as a schema, where Spark can itself compare it with each file's first line."""
    if not (header := layout.header) or layout.preamble or len(header.cells) != layout.width:
        return None
    names = [name.lower() for name in (*header.cells, *folders, "_metadata")]
    simple = header.line == 0 and header.well_quoted and not _AWKWARD.search(header.text)
    return header.cells if simple and len(set(names)) == len(names) else None


def _above_the_data(head: Head, layout: Layout) -> list[Record]:
    """The title rows and headers of all the files, having checked that the headers agree."""
    above = [*layout.preamble, *filter(None, [layout.header])]
    if not above or head.single:
        return above
    last, header = above[-1], layout.header
    for path, start in head.starts(last.line + last.text.count("\n") + 1):
        records = [r for r in layout.dialect.records(head.lines(start)) if not r.blank]
        if not records:
            continue
        if header:
            agree = [*map(tidy, records[-1].cells)] == [*map(tidy, header.cells)]
        else:
            agree = [len(r.cells) for r in records] == [len(r.cells) for r in above]
        if not agree:
            raise InputError(
                f"The files' headers differ: line {last.line + 1} is {last.text[:200]!r} in "
                f"{head.path}, but {records[-1].text[:200]!r} in {path}. Make them the same, or "
                "choose files with a glob."
            )
        above += records
    return above


def _is_data(columns: Sequence[str], above: Sequence[Record], head: Head, layout: Layout) -> str:
    """SQL that is false for a title, header or empty row, and fails on a broken record."""
    cells = f"concat_ws('\x1f', {', '.join(columns)})"
    cases = []
    if above:
        # Spark numbers no lines, so these rows are known by their content.
        firsts = sorted({record.cells[0] for record in above})
        texts = sorted({"\x1f".join(filter(None, record.cells)) for record in above})
        first_cell = f"coalesce({columns[0]}, '')"
        cases.append((f"{one_of(first_cell, firsts)} AND {one_of(cells, texts)}", "false"))
    known = one_of(_MALFORMED, sorted({record.text for record in above}))
    filler = Pattern(f'# .*|#|[\x1a" {re.escape(layout.dialect.separator)}]*').test(_MALFORMED)
    broken = sql.refusal(
        f"A record does not have the table's {layout.width} fields: '",
        f"concat(left({_MALFORMED}, 60), {sql.text(_IN)}, right({_file(head)}, 130))",
        ". If the file was cut short or has a footer, mend it. If a quoted value holds a line "
        "break, give --multiline. Otherwise check --separator and --skip-rows.",
    )
    cases.append((f"{_MALFORMED} IS NOT NULL", f"IF({known} OR {filler}, false, {broken})"))
    empty = Pattern("[\x1f \t]*").test(cells)
    cases.append((f"{columns[0]} IS NULL OR {columns[0]} <= ' '", f"NOT {empty}"))
    if verdict := _on_a_total(columns[0], head, layout):
        # The comparison spares a number the search.
        total = f"{columns[0]} >= 'A' AND {one_of(columns[0], sorted(set(_TOTALS)))}"
        cases.append((total, verdict))
    return f"CASE {' '.join(f'WHEN {test} THEN {then}' for test, then in cases)} ELSE true END"


def _file(head: Head) -> str:
    """SQL for the shortest name that tells a row's file: Spark copies it into every row."""
    if head.single:
        return sql.text(head.path)
    return "_metadata.file_name" if head.one_folder else "_metadata.file_path"


def _on_a_total(first: str, head: Head, layout: Layout) -> str | None:
    """A totals row passes for data wherever its first column is not used, and wrecks the fit."""
    choice = head.source.totals
    if choice == "drop":
        return "false"
    a_category = sum(row[0] in _TOTALS for row in layout.rows) > 1 + len(head.others)
    if choice == "keep" or a_category:
        return None
    return sql.refusal(
        "A row starts with '",
        first,
        "', so it may be a sum of the others. Give --totals drop, or --totals keep for data.",
    )
