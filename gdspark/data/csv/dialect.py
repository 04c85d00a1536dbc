"""How the head's lines split into cells. This only learns the options that Spark is given."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from gdspark.data.text.numbers import is_number
from gdspark.data.text.patterns import PADDING

_SEPARATORS = ",;\t|"
_TRIAL_RECORDS = 100
_TRIAL_CELLS = 20
# Scores run from 0 to 2. A regular table has 1, and its numbers add the rest.
_NEARLY_REGULAR, _REGULAR, _REGULAR_WITH_NUMBERS = 0.9, 1.0, 1.25
_GAP_BETWEEN_NUMBERS = re.compile(r"[0-9.] {2,}(?:[-+.0-9?]|NA)")
_MORE_THAN_A_SPACE = re.compile(r"^ | $|  |\t")
# One cell of a line whose columns are lined up, in Python and in Spark.
ALIGNED_CELL = r'"(?:[^"]++|"")*+"(?![^ \t])|[^ \t]+'


@dataclass(frozen=True)
class Record:
    """`line` counts from 0, and `text` may hold several lines."""

    line: int
    text: str
    cells: list[str]
    well_quoted: bool = True

    @property
    def blank(self) -> bool:
        return not any(cell.strip(PADDING) for cell in self.cells)


@dataclass(frozen=True)
class Dialect:
    """`padded` files put a space after the separator. Spark itself writes a quote as \\".

    In `aligned` files any run of spaces and tabs is one separator, and a record is one line.
    """

    separator: str
    padded: bool = False
    escape: str = '"'
    aligned: bool = False

    def records(self, lines: Sequence[str]) -> Iterator[Record]:
        at = 0
        while at < len(lines):
            try:
                (cells, span), well_quoted = self._parse(lines, at, len(lines), strict=True), True
            except csv.Error:
                # A stray quote must not swallow the lines after it.
                (cells, span), well_quoted = self._parse(lines, at, at + 1, strict=False), False
            yield Record(at, "\n".join(lines[at : at + span]), cells, well_quoted)
            at += span

    def _parse(
        self, lines: Sequence[str], at: int, end: int, strict: bool
    ) -> tuple[list[str], int]:
        if self.aligned:
            return [*map(_unquoted, re.findall(ALIGNED_CELL, lines[at]))] or [""], 1
        if '"' not in lines[at] or (not strict and len(lines[at]) >= csv.field_size_limit()):
            cells = lines[at].split(self.separator)
            return [cell.lstrip(" ") for cell in cells] if self.padded else cells, 1
        reader = csv.reader(
            (lines[i] + "\n" * strict for i in range(at, end)),
            delimiter=self.separator,
            skipinitialspace=self.padded,
            escapechar=None if self.escape == '"' else self.escape,
            strict=strict,
        )
        return next(reader), reader.line_num


_SPACED, _ALIGNED = Dialect(" "), Dialect(" ", aligned=True)


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if quoted else cell


def usual_width(records: Sequence[Record]) -> int:
    """The width that holds the most cells, which a few short title rows cannot outvote."""
    counts = Counter(len(record.cells) for record in records if not record.blank)
    return max(counts, key=lambda width: (counts[width] - 0.5) * width, default=1)


def detect(lines: Sequence[str], separator: str | None) -> Dialect:
    """The dialect that gives the most regular table with the most numbers in it."""
    text = "\n".join(lines[: 2 * _TRIAL_RECORDS])
    if separator is None and (declared := re.match('"?sep=(.)', text)):
        separator = declared[1]
    if separator is None:
        scores = {s: _score(_dialect(s, text, lines), lines) for s in _SEPARATORS if s in text}
        separator = max(scores, key=scores.__getitem__, default=",")
        if " " in text and _spaces_do_better(_dialect(separator, text, lines), lines):
            separator = " "
    if separator == " " and _is_aligned(lines):
        return _ALIGNED
    return _dialect(separator, text, lines)


def _spaces_do_better(rival: Dialect, lines: Sequence[str]) -> bool:
    score = _score(rival, lines)
    if not _is_aligned(lines):
        return not score and _score(_SPACED, lines) > _REGULAR_WITH_NUMBERS
    # A tab before the last column, or decimal commas, also split such a file evenly.
    records = _trial(rival, lines)
    unsplit = sum(any(map(_GAP_BETWEEN_NUMBERS.search, record.cells)) for record in records)
    as_regular = _regular_share(_ALIGNED, lines) >= _regular_share(rival, lines)
    doubtful = score < _NEARLY_REGULAR or (2 * unsplit > len(records) and as_regular)
    return doubtful and _score(_ALIGNED, lines) > max(score, _REGULAR)


def _is_aligned(lines: Sequence[str]) -> bool:
    """Whether two spaces are one separator, rather than two with an empty cell between them."""
    uneven = any(map(_MORE_THAN_A_SPACE.search, lines))
    return uneven and _regular_share(_ALIGNED, lines) >= _regular_share(_SPACED, lines)


def _regular_share(dialect: Dialect, lines: Sequence[str]) -> float:
    records = _trial(dialect, lines)
    width = usual_width(records)
    return sum(len(record.cells) == width for record in records) / max(len(records), 1)


def _dialect(separator: str, text: str, lines: Sequence[str]) -> Dialect:
    padded = separator not in " \t" and 2 * text.count(separator + " ") > text.count(separator)
    dialect = Dialect(separator, padded)
    if not any('\\"' in line for line in lines):
        return dialect
    rivals = (dialect, replace(dialect, escape="\\"))
    return min(rivals, key=lambda d: sum(not record.well_quoted for record in d.records(lines)))


def _trial(dialect: Dialect, lines: Sequence[str]) -> list[Record]:
    return list(islice((r for r in dialect.records(lines) if not r.blank), _TRIAL_RECORDS))


def _score(dialect: Dialect, lines: Sequence[str]) -> float:
    """The share of records with the usual width, plus the share of their text that is numbers."""
    records = _trial(dialect, lines)
    width = usual_width(records)
    regular = [record for record in records if len(record.cells) == width]
    if width == 1 or not regular:
        return 0
    cells = [cell for record in regular[-20:] for cell in record.cells[:_TRIAL_CELLS]]
    numeric = sum(len(cell) for cell in cells if is_number(cell)) / max(sum(map(len, cells)), 1)
    return len(regular) / len(records) + numeric
