"""Telling a quoted line break from an unclosed quote, which swallows the rows below it.

Spark's parser accepts both, and keeps no trace of the quotes. But put together again, a record
with an unclosed quote is line after line of the table's own rows.
"""

import re
from collections.abc import Sequence

from gdspark.core import sql
from gdspark.data.csv.layout import Layout
from gdspark.data.source import Source
from gdspark.data.text.numbers import is_number
from gdspark.data.text.patterns import missing

_JUDGED_COLUMNS = 50
_JUDGED_ROWS = 20


def rejoined(columns: Sequence[str], layout: Layout) -> str:
    """SQL for the record's text, less the separators that were safely inside quotes."""
    separator = sql.text(layout.dialect.separator)
    cell = f"IF(contains(cell, chr(10)), cell, replace(coalesce(cell, ''), {separator}, ''))"
    return f"array_join(transform(array({', '.join(columns)}), cell -> {cell}), {separator})"


def holds_several_rows(columns: Sequence[str], layout: Layout, source: Source) -> str:
    """SQL that is true where the record has several lines, and most are rows of the table."""
    separator = sql.text(layout.dialect.separator)
    separators = f"length(line) - length(replace(line, {separator}, ''))"
    is_row = f"{separators} = {layout.width - 1} AND line RLIKE {sql.text(_row(layout, source))}"
    text = rejoined(columns, layout)
    if not (layout.dialect.padded or _has_indented_cells(layout)):
        # Then a comma before a space is prose, as in "May 3, 2019", and separates no cells.
        text = f"replace({text}, {sql.text(layout.dialect.separator + ' ')}, ' ')"
    lines = f"filter(split({text}, chr(10)), line -> trim(line) != '')"
    mostly_rows = f"2 * size(filter(lines, line -> {is_row})) > greatest(size(lines), 2)"
    several_lines = f"contains(concat_ws('', {', '.join(columns)}), chr(10))"
    return f"{several_lines} AND exists(array({lines}), lines -> {mostly_rows})"


def _has_indented_cells(layout: Layout) -> bool:
    rows = layout.rows[:_JUDGED_ROWS]
    return 2 * sum(any(cell.startswith(" ") for cell in row) for row in rows) > len(rows)


def _row(layout: Layout, source: Source) -> str:
    """A pattern for how a row starts: it has no words in the columns that hold numbers."""
    separator, absent = re.escape(layout.dialect.separator), missing(source.missing_values)
    anything = f"[^{separator}]*"
    figure = f'(?:[^{separator}a-df-zA-DF-Z]*|[ "]*(?:{absent.body})[ "\r]*)'
    cells = []
    for column in list(zip(*layout.rows[:_JUDGED_ROWS], strict=True))[:_JUDGED_COLUMNS]:
        values = [value for value in column if not absent.fits(value)]
        cells.append(figure if values and all(map(is_number, values)) else anything)
    return f"^{separator.join(cells or [anything])}(?:{separator}|$)"
