"""Where the table starts in the head, and what its columns are called."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from gdspark.data.csv.dialect import Dialect, Record, detect, usual_width
from gdspark.data.csv.head import Head
from gdspark.data.source import Source
from gdspark.data.text import dates, numbers
from gdspark.data.text.patterns import PADDING, Pattern, missing
from gdspark.errors import InputError

BOOLEAN = Pattern("(?i:true|false)")
_MOST_CELLS = 100_000
_JUDGED_ROWS = 20


@dataclass(frozen=True)
class Layout:
    """`preamble` lies above the table. `rows` are the head's records of the table's width."""

    dialect: Dialect
    width: int
    preamble: list[Record]
    header: Record | None
    rows: list[list[str]]
    multiline: bool

    def names(self, taken: Iterable[str] = ()) -> list[str]:
        """A distinct name for each column, none of which is among `taken`."""
        if self.header:
            cells = [*map(tidy, self.header.cells), ""][: self.width]
            wanted = [cell or f"column_{i}" for i, cell in enumerate(cells, 1)]
        elif self.width <= 2:
            wanted = ["x", "y"][: self.width]
        else:
            wanted = [*(f"x{i}" for i in range(1, self.width)), "y"]
        used, own = {name.lower() for name in taken}, {name.lower() for name in wanted}
        names = []
        for stem in wanted:
            name, copy = stem, 1
            while name.lower() in used or (copy > 1 and name.lower() in own):
                copy += 1
                name = f"{stem}_{copy}"
            used.add(name.lower())
            names.append(name)
        return names


def tidy(name: str) -> str:
    """A name as a user would type it: unpadded, on one line, with accents composed."""
    return unicodedata.normalize("NFC", re.sub(r" *\n *", " ", name.strip(PADDING)))


def layout_of(head: Head) -> Layout:
    source, lines = head.source, head.lines(head.start)
    if "\0" in lines[0]:
        raise InputError(
            f"{head.path} is not {source.encoding} text. Give its --encoding (Excel's Unicode "
            "text is utf-16) or its --format."
        )
    skipped = source.skip_rows or 0
    dialect = detect(lines[skipped:], source.delimiter)
    enough = max(_MOST_CELLS // (lines[len(lines) // 2].count(dialect.separator) + 1), 100)
    records = list(islice(dialect.records(lines), skipped + enough))
    table = [record for record in records if record.line >= skipped and not record.blank]
    if not table:
        below = f" below line {skipped}; lower --skip-rows" if skipped else ""
        raise InputError(f"{head.path} has no rows{below}.")
    if source.skip_rows is None:
        width = usual_width(table)
        first, named = _find_start(table, width, source)
    else:
        first, width = table[0], len(table[0].cells)
        named = _Judge(table, width, source).is_header(first)
    named = named if source.header is None else source.header
    start = first.line + named
    others = (r for other in head.others for r in dialect.records(head.lines(other)))
    body = [r for r in (*records, *islice(others, enough)) if r.line >= start and not r.blank]
    layout = Layout(
        dialect,
        width,
        preamble=[record for record in records if record.line < first.line and not record.blank],
        header=first if named else None,
        rows=[record.cells for record in body if len(record.cells) == width],
        multiline=any("\n" in record.text for record in (*records, *body)),
    )
    _check(layout, source)
    return layout


class _Judge:
    """Tells names from data, by the columns that mostly hold numbers, dates or booleans."""

    def __init__(self, table: Sequence[Record], width: int, source: Source) -> None:
        self.missing = missing(source.missing_values)
        rows = [record.cells for record in table if len(record.cells) == width][-_JUDGED_ROWS:]
        self.figures = [
            i for i, column in enumerate(zip(*rows, strict=True)) if self._holds_figures(column)
        ]

    def _holds_figures(self, column: Sequence[str]) -> bool:
        values = [value for value in column if not self.missing.fits(value)]
        return 3 * sum(map(_is_figure, values)) >= len(values) > 0

    def is_word(self, cell: str) -> bool:
        return not (self.missing.fits(cell) or _is_figure(cell))

    def is_header(self, record: Record) -> bool:
        cells = [*record.cells, ""]
        return not self.figures or any(self.is_word(cells[i]) for i in self.figures)


def _is_figure(cell: str) -> bool:
    return numbers.is_number(cell) or BOOLEAN.fits(cell) or dates.is_date(cell)


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record.cells)


def _find_start(table: Sequence[Record], width: int, source: Source) -> tuple[Record, bool]:
    """The table's first record, and whether that is a header."""
    judge = _Judge(table, width, source)
    regular = [record for record in table if len(record.cells) == width]
    # Some programs end every row but the header with a separator.
    widths = {width} if any(r.cells[-1] for r in regular) else {width, width - 1}
    full = median_high(map(_filled, regular))
    candidates = []
    for record in table[:100]:
        if len(record.cells) in widths and judge.is_header(record):
            candidates.append(record)
        elif len(record.cells) == width and _filled(record) >= full:
            break
    if not candidates:
        return regular[0], False
    if not judge.figures:
        return max(candidates[:_JUDGED_ROWS], key=_filled), True
    names = [record for record in candidates if not record.text.startswith("# ")] or candidates
    # A title padded out with separators has fewer words than the header, and often a gap below.
    gaps = {record.line: record.line - i for i, record in enumerate(table[:100])}
    return max(names, key=lambda r: (sum(map(judge.is_word, r.cells)), gaps[r.line])), True


def _check(layout: Layout, source: Source) -> None:
    """Refuse where a guess would silently lose a row of data, or gain one."""
    for record in layout.preamble:
        where = f"Line {record.line + 1}, {record.text[:80]!r},"
        if _filled(record) == layout.width > 1 and all(map(_is_figure, record.cells)):
            raise InputError(
                f"{where} is a row of data above what was taken as the start of the table. "
                "Set --skip-rows to the number of title lines, which may be 0."
            )
        if not layout.header and source.skip_rows is None and not record.text.startswith("#"):
            raise InputError(
                f"{where} is neither a header nor a row of the {layout.width} fields below it. "
                f"If it is a title, give --skip-rows {layout.preamble[-1].line + 1}; "
                "otherwise mend it, or check --separator."
            )
    if layout.header or source.header is not None or len(layout.rows) < 2:
        return
    first, *rest = layout.rows
    if first == list(map(str, range(layout.width))) and all("." in c for r in rest for c in r):
        raise InputError(
            f"The first row, {', '.join(first[:5])}, could be data, or column numbers as pandas "
            "writes them. Give --header or --no-header."
        )
