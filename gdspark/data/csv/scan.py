"""Spark's CSV reader, set up from the head, with every record held to the table's layout."""

import re
from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DateType, StringType, StructField, StructType

from gdspark.core import sql
from gdspark.data.csv import quotes
from gdspark.data.csv.dialect import ALIGNED_CELL, Record
from gdspark.data.csv.head import Head, charset, wide_characters
from gdspark.data.csv.layout import Layout, is_figure
from gdspark.data.csv.tops import TWO_TABLES, above_the_data
from gdspark.data.listing import LINE
from gdspark.data.text.patterns import Pattern, one_of

_CELLS = "_gdspark_cells"
_NO_SEPARATOR = "\uffff"
_MALFORMED = "_gdspark_malformed"
# Spark would substitute ${...} in a name, and may not see the rest as Python does.
_AWKWARD = re.compile("[\n\ufffd]|\\$\\{")
_IN = "' in "
_TOTAL = Pattern("(?i:(?:grand )?totals?|sum):?")
# What may follow is narrow, since Total Recall is a film.
_ANY_TOTAL = Pattern(r"(?i:(?:grand |sub[- ]?)?totals?(?: [0-9(].*)?|sum):?")
_TOTAL_STARTS = ("gra", "sub", "sum", "tot")


def scan(head: Head, layout: Layout) -> DataFrame:
    """Every record, as strings. Runs no job, unless there are title rows, units or odd names."""
    # A folder's value is text like any other, so that store=007 stays 007.
    partitions = [
        field if field.dataType == DateType() else StructField(field.name, StringType())
        for field in head.listing.partitions
    ]
    folders = [field.name for field in partitions]
    own_names = _checkable_names(layout, folders)
    fields = own_names or [f"_gdspark_{i}" for i in range(layout.width)]
    if layout.dialect.aligned:
        frame = _split_at_spaces(head, fields, partitions)
    else:
        frame = _parsed(head, layout, fields, partitions, header=bool(own_names))
    above = [] if own_names else above_the_data(head, layout)
    columns = [sql.name(field) for field in fields]
    kept = frame.where(_is_data(columns, above, head, layout))
    if above or head.source.totals == "drop":
        # Spark 3.5 would merge a later filter with ours, and might type a title's cells first.
        # A generator stops that, yet lets a filter on partition folders through.
        barrier = f"inline(array(struct({', '.join(columns)})))"
        kept = kept.selectExpr(barrier, *map(sql.name, folders))
    return kept.drop(_MALFORMED).toDF(*layout.names(folders), *folders)


def _load(
    head: Head, fields: Sequence[str], partitions: Sequence[StructField], **options: Any
) -> DataFrame:
    schema = StructType([*(StructField(name, StringType()) for name in fields), *partitions])
    return head.listing.load("csv", schema=schema, encoding=charset(head.source), **options)


def _parsed(
    head: Head,
    layout: Layout,
    fields: Sequence[str],
    partitions: Sequence[StructField],
    header: bool,
) -> DataFrame:
    """The cells, and as _MALFORMED the text of a record that has too few or too many."""
    return _load(
        head,
        [*fields, _MALFORMED],
        partitions,
        sep=layout.dialect.separator.replace("\\", "\\\\"),
        escape=layout.dialect.escape,
        ignoreLeadingWhiteSpace=layout.dialect.padded,
        multiLine=_spans_lines(head, layout),
        header=header,
        enforceSchema=False,
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=_MALFORMED,
        # A pruning parser does not count a record's fields, nor compare whole headers.
        columnPruning=False,
    )


def _split_at_spaces(
    head: Head, fields: Sequence[str], partitions: Sequence[StructField]
) -> DataFrame:
    """As `_parsed`. Spark's parser cannot split at a run, so it only decodes whole lines."""
    wide = wide_characters(head.source)
    lines = _load(head, [LINE], partitions, sep=_NO_SEPARATOR, quote="", multiLine=wide)
    quote, quoted = sql.text('"'), sql.text('^"(.*)"$')
    unquoted = f"replace(regexp_extract(cell, {quoted}, 1), {quote} || {quote}, {quote})"
    cells = (
        f"transform(regexp_extract_all(coalesce({LINE}, ''), {sql.text(ALIGNED_CELL)}, 0), "
        f"cell -> IF(cell RLIKE {quoted}, nullif({unquoted}, ''), cell))"
    )
    folders = [sql.name(field.name) for field in partitions]
    # The generator keeps Spark from splitting the line once for each column.
    split = lines.selectExpr(f"explode(array({cells})) AS {_CELLS}", LINE, *folders)
    return split.selectExpr(
        *(f"get({_CELLS}, {i}) AS {name}" for i, name in enumerate(fields)),
        f"IF(size({_CELLS}) IN (0, {len(fields)}), NULL, {LINE}) AS {_MALFORMED}",
        *folders,
    )


def _spans_lines(head: Head, layout: Layout) -> bool:
    """Whether the parser lets a quote run on past the end of its line."""
    multiline = layout.multiline if head.source.multiline is None else head.source.multiline
    return not layout.dialect.aligned and (multiline or wide_characters(head.source))


def _checkable_names(layout: Layout, folders: Sequence[str]) -> list[str] | None:
    """The header as a schema, where Spark can itself compare it with each file's first line."""
    header = layout.header
    if not header or layout.top != [header] or layout.dialect.aligned:
        return None
    if len(header.cells) != layout.width or (header.cells in layout.rows and _has_words(header)):
        return None
    names = [name.lower() for name in (*header.cells, *folders, "_metadata")]
    simple = header.line == 0 and header.well_quoted and not _AWKWARD.search(header.text)
    return header.cells if simple and len(set(names)) == len(names) else None


def _has_words(header: Record) -> bool:
    """A header of bare numbers may also be a row of data."""
    return any(cell and not is_figure(cell) for cell in header.cells)


def _is_data(columns: Sequence[str], above: Sequence[Record], head: Head, layout: Layout) -> str:
    """SQL that is false for a title, header or empty row, and fails on a broken record."""
    cells = f"concat_ws('\x1f', {', '.join(columns)})"
    cases = []

    def among(records: Sequence[Record]) -> str:
        """Spark numbers no lines, so these rows are known by their content."""
        firsts = sorted({record.cells[0] for record in records})
        texts = sorted({"\x1f".join(filter(None, record.cells)) for record in records})
        first_cell = f"coalesce({columns[0]}, '')"
        return f"{one_of(first_cell, firsts)} AND {one_of(cells, texts)}"

    def refusal(before: str, text: str, after: str) -> str:
        where = f"concat(left({text}, 60), {sql.text(_IN)}, right({_file(head)}, 130))"
        return sql.refusal(before, where, after)

    if above:
        cases.append((among(above), "false"))
    elif layout.header and _has_words(layout.header):
        again = refusal("The header comes again: '", sql.text(layout.header.text), TWO_TABLES)
        cases.append((among([layout.header]), again))
    known = one_of(_MALFORMED, sorted({record.text for record in above}))
    filler = Pattern(f'# .*|#|[\x1a" {re.escape(layout.dialect.separator)}]*').test(_MALFORMED)
    broken = refusal(
        f"A record does not have the table's {layout.width} fields: '",
        _MALFORMED,
        ". If the file was cut short, or has a footer or an unclosed quote, mend it. If a quoted "
        "value holds a line break, give --multiline. Otherwise check --separator and --skip-rows.",
    )
    cases.append((f"{_MALFORMED} IS NOT NULL", f"IF({known} OR {filler}, false, {broken})"))
    if _spans_lines(head, layout):
        first_line = f"substring_index({quotes.rejoined(columns, layout)}, chr(10), 1)"
        advice = (
            ", so it takes in the rows below. Close the quote, or remove it. If one value really "
            "holds such rows, save the table as Parquet or JSON."
        )
        unclosed = refusal("A quote is not closed in the row '", first_line, advice)
        cases.append((quotes.holds_several_rows(columns, layout, head.source), unclosed))
    label = f"coalesce({', '.join(columns[:2])})"
    if verdict := _on_a_total(label, head, layout):
        # The first two tests spare a number, and most words, the search.
        start = one_of(f"lower(left({label}, 3))", _TOTAL_STARTS)
        cases.append((f"{label} >= 'A' AND {start} AND {_ANY_TOTAL.test(label)}", verdict))
    empty = Pattern("[\x1f \t]*").test(cells)
    cases.append((f"{columns[0]} IS NULL OR {columns[0]} <= ' '", f"NOT {empty}"))
    return f"CASE {' '.join(f'WHEN {test} THEN {then}' for test, then in cases)} ELSE true END"


def _file(head: Head) -> str:
    """SQL for the shortest name that tells a row's file: Spark copies it into every row."""
    if head.listing.single:
        return sql.text(head.path)
    one_folder = len({path.rpartition("/")[0] for path in head.listing.paths}) == 1
    return "_metadata.file_name" if one_folder else "_metadata.file_path"


def _on_a_total(first: str, head: Head, layout: Layout) -> str | None:
    """A totals row passes for data wherever its first column is not used, and wrecks the fit."""
    choice = head.source.totals
    if choice == "drop":
        return "false"
    labels = (row[0] or "".join(row[1:2]) for row in layout.rows)
    a_category = sum(map(_TOTAL.fits, labels)) > 1 + len(head.others)
    if choice == "keep" or a_category:
        return None
    return sql.refusal(
        "A row starts with '",
        first,
        "', so it may be a sum of the others. Give --totals drop, or --totals keep for data.",
    )
