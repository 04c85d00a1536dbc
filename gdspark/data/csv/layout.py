"""Where the table starts in the head, and what its columns are called."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from statistics import median_high

from gdspark.data.csv.dialect import Dialect, Record, detect, usual_width
from gdspark.data.csv.head import LONGEST_LINE, Head
from gdspark.data.source import Source
from gdspark.data.text import dates, numbers
from gdspark.data.text.patterns import PADDING, Pattern, missing
from gdspark.errors import InputError

BOOLEAN = Pattern("(?i:true|false)")
_UNIT = re.compile(r"[^\W\d]|[%°$€£¥]")
_MOST_CELLS = 100_000
_JUDGED_ROWS = 20
_MOST_TITLES = 100
_MOST_SUBHEADERS = 4
# The limit of Spark's CSV parser.
_MOST_COLUMNS = 20_480


@dataclass(frozen=True)
class Layout:
    """What a file's table is. From the top, it has its `preamble`, `header` and `subheaders`.

    Subheaders are rows such as units. Every record below them must be one row of `width` cells.
    `rows` are the head's records that are.
    """

    dialect: Dialect
    width: int
    preamble: list[Record]
    header: Record | None
    subheaders: list[Record]
    rows: list[list[str]]
    multiline: bool

    @property
    def top(self) -> list[Record]:
        """The records above the data."""
        return [*self.preamble, *filter(None, [self.header]), *self.subheaders]

    def names(self, taken: Iterable[str] = ()) -> list[str]:
        """A distinct name for each column, none of which is among `taken`."""
        if self.header:
            cells = [*map(tidy, self.header.cells), ""][: self.width]
            if self.subheaders and not any((last := self.subheaders[-1].cells)[1:]):
                # Under several rows of names, pandas gives the index's name a row of its own.
                cells[0] = tidy(last[0])
            wanted = [cell or f"column_{i}" for i, cell in enumerate(cells, 1)]
        else:
            wanted = _stand_ins(self.width)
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


def _stand_ins(width: int) -> list[str]:
    """The names of columns that have no header."""
    return ["x", "y"][:width] if width <= 2 else [*(f"x{i}" for i in range(1, width)), "y"]


def tidy(name: str) -> str:
    """A name as a user would type it: unpadded, on one line, with accents composed."""
    return unicodedata.normalize("NFC", re.sub(r" *\n *", " ", name.strip(PADDING)))


def layout_of(head: Head, wanted: Sequence[str] = ()) -> Layout:
    """`wanted` are names that the job asks for, which show where the header is."""
    source, lines = head.source, _text_lines(head)
    skipped = source.skip_rows or 0
    dialect = detect(lines[skipped:], source.delimiter)
    enough = max(_MOST_CELLS // (lines[len(lines) // 2].count(dialect.separator) + 1), 100)
    records = list(islice(dialect.records(lines), skipped + enough))
    table = [record for record in records if record.line >= skipped and not record.blank]
    if not table:
        below = f" below line {skipped}; lower --skip-rows" if skipped else ""
        raise InputError(f"{head.path} has no rows{below}.")
    width = usual_width(table) if source.skip_rows is None else len(table[0].cells)
    if width > _MOST_COLUMNS:
        raise InputError(
            f"{head.path} has {width:,} fields in a row, and the limit is {_MOST_COLUMNS:,}. "
            "Check its line breaks and --separator, or keep so wide a table in Parquet."
        )
    judge = _Judge(table, width, source)
    first, named = _find_start(table, judge, source, wanted)
    below_first = [record for record in table if record.line > first.line]
    subheaders = _subheaders(first, below_first, judge, source, wanted) if named else []
    start = [first, *subheaders][-1].line + named
    others = (r for other in head.others for r in dialect.records(head.lines(other)))
    body = [r for r in (*records, *islice(others, enough)) if r.line >= start and not r.blank]
    layout = Layout(
        dialect,
        width,
        preamble=[record for record in records if record.line < first.line and not record.blank],
        header=first if named else None,
        subheaders=subheaders,
        rows=[record.cells for record in body if len(record.cells) == width],
        multiline=any("\n" in record.text for record in (*records, *body)),
    )
    _check(layout, source)
    if source.skip_rows is None:
        _refuse_table_above(layout, wanted)
    return layout


def _text_lines(head: Head) -> list[str]:
    for number, line in enumerate(head.start.split(b"\n"), 1):
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"Line {number} of {head.path} is longer than {LONGEST_LINE // 10**6} MB, the "
                "limit for CSV. Check that each row ends with a line break, and the --format."
            )
    lines = head.lines(head.start)
    if "\0" in lines[0]:
        raise InputError(
            f"{head.path} is not {head.source.encoding} text. Give its --encoding (Excel's "
            "Unicode text is utf-16) or its --format."
        )
    return lines


class _Judge:
    """Tells names from data, by the columns that mostly hold numbers, dates or booleans."""

    def __init__(self, table: Sequence[Record], width: int, source: Source) -> None:
        self.width, self.missing = width, missing(source.missing_values)
        rows = [record.cells for record in table if len(record.cells) == width][-_JUDGED_ROWS:]
        self.figures = [
            i for i, column in enumerate(zip(*rows, strict=True)) if self._holds_figures(column)
        ]

    def _holds_figures(self, column: Sequence[str]) -> bool:
        values = [value for value in column if not self.missing.fits(value)]
        return 3 * sum(map(is_figure, values)) >= len(values) > 0

    def is_word(self, cell: str) -> bool:
        return not (self.missing.fits(cell) or is_figure(cell))

    def is_header(self, record: Record) -> bool:
        cells = [*record.cells, ""]
        return not self.figures or any(self.is_word(cells[i]) for i in self.figures)

    def is_subheader(self, record: Record, below: Sequence[Record]) -> bool:
        """Whether it has words and no figure above the figures, and shares no value with a row."""
        if len(record.cells) != self.width or not self.figures or not self.is_header(record):
            return False
        rows = [r.cells for r in below if len(r.cells) == self.width and not self.is_header(r)]
        own = [(i, cell) for i, cell in enumerate(record.cells) if not self.missing.fits(cell)]
        shared = any(row[i] == cell for row in rows for i, cell in own)
        return (
            bool(rows) and not shared and not any(is_figure(record.cells[i]) for i in self.figures)
        )

    def may_be_data(self, record: Record) -> bool:
        """Whether it is labelled as the rows are, or has marks such as - and <5 and no unit."""
        labels = (cell for i, cell in enumerate(record.cells) if i not in self.figures)
        words = (record.cells[i] for i in self.figures if self.is_word(record.cells[i]))
        labelled = any(
            cell.strip()[:1].isalnum() and not self.missing.fits(cell) for cell in labels
        )
        return labelled or not any(map(_UNIT.search, words))


def is_figure(cell: str) -> bool:
    return numbers.is_number(cell) or BOOLEAN.fits(cell) or dates.is_date(cell)


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record.cells)


def _find_start(
    table: Sequence[Record], judge: _Judge, source: Source, wanted: Sequence[str]
) -> tuple[Record, bool]:
    """The table's first record, and whether that is a header."""
    if source.skip_rows is None:
        opening = _opening(table, judge)
        first, named = _start_by_looks(table, opening, judge)
    else:
        opening, first, named = [table[0]], table[0], judge.is_header(table[0])
    if source.header is False:
        return first, False
    # Years and other numbers can be names too, which only the names that were asked for show.
    best = max(opening, key=lambda record: _found(wanted, record.cells), default=first)
    by_looks = first.cells if named else _stand_ins(judge.width)
    if _found(wanted, best.cells) > _found(wanted, by_looks):
        return best, True
    return first, named or bool(source.header or source.header_rows)


def _found(wanted: Sequence[str], cells: Sequence[str]) -> int:
    """How many of the wanted names are among these cells."""
    return len({tidy(name).lower() for name in wanted} & {tidy(cell).lower() for cell in cells})


def _opening(table: Sequence[Record], judge: _Judge) -> list[Record]:
    """The records that are wide enough for a header, down to the first that looks like data."""
    regular = [record for record in table if len(record.cells) == judge.width]
    # Some programs end every row but the header with a separator.
    widths = {judge.width} if any(r.cells[-1] for r in regular) else {judge.width, judge.width - 1}
    full = median_high(map(_filled, regular))
    opening = []
    for record in table[:_MOST_TITLES]:
        if len(record.cells) in widths:
            opening.append(record)
        if (
            len(record.cells) == judge.width
            and _filled(record) >= full
            and not judge.is_header(record)
        ):
            break
    return opening


def _start_by_looks(
    table: Sequence[Record], opening: Sequence[Record], judge: _Judge
) -> tuple[Record, bool]:
    candidates = list(filter(judge.is_header, opening))
    if not candidates:
        return next(record for record in table if len(record.cells) == judge.width), False
    if not judge.figures:
        return max(candidates[:_JUDGED_ROWS], key=_filled), True
    names = [record for record in candidates if not record.text.startswith("# ")] or candidates
    # A title padded out with separators has fewer words than the header, and often a gap below.
    gaps = {record.line: record.line - i for i, record in enumerate(table[:_MOST_TITLES])}
    return max(names, key=lambda r: (sum(map(judge.is_word, r.cells)), gaps[r.line])), True


def _subheaders(
    header: Record, below: Sequence[Record], judge: _Judge, source: Source, wanted: Sequence[str]
) -> list[Record]:
    """The records between the header and the data. A long run of them is data gone wrong."""
    if source.header_rows:
        return list(below[: source.header_rows - 1])
    run = list(takewhile(lambda r: judge.is_subheader(r, below), below[: _MOST_SUBHEADERS + 1]))
    if len(run) > _MOST_SUBHEADERS:
        return []
    sure = list(takewhile(lambda record: not judge.may_be_data(record), run))
    # A doubtful row stays data, unless it would then fail for a word in a column that is used.
    for record in run[len(sure) : len(sure) + 1]:
        names = [*header.cells, ""]
        if _found(wanted, [names[i] for i in judge.figures if judge.is_word(record.cells[i])]):
            raise InputError(
                f"Line {record.line + 1}, {record.text[:80]!r}, has words where the rows below "
                f"have numbers. If it is part of the header, give --header-rows {len(run) + 1}. "
                "If it is data, mend it or list those words in --missing-values."
            )
    return sure


def _check(layout: Layout, source: Source) -> None:
    """Refuse where a guess would silently lose a row of data, or gain one."""
    for record in layout.preamble:
        where = f"Line {record.line + 1}, {record.text[:80]!r},"
        if _filled(record) == layout.width > 1 and all(map(is_figure, record.cells)):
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


def _refuse_table_above(layout: Layout, wanted: Sequence[str]) -> None:
    """Titles may be a small table of their own, but not one with the columns that are wanted."""
    for above, below in pairwise(layout.preamble):
        is_row = len(below.cells) == len(above.cells) and any(map(is_figure, below.cells))
        if layout.header and is_row and _found(wanted, above.cells) > 1:
            raise InputError(
                f"Line {above.line + 1}, {above.text[:80]!r}, starts one table, and line "
                f"{layout.header.line + 1} a second. Save each as a file of its own, or give "
                f"--skip-rows {layout.header.line} to read only the second."
            )
