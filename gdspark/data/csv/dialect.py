"""How the head's lines split into cells. This only learns the options that Spark is given."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from gdspark.data.text.numbers import is_number
from gdspark.data.text.patterns import PADDING
from gdspark.errors import InputError

_SEPARATORS = ",;\t|"
_TRIAL_RECORDS = 100
_TRIAL_CELLS = 20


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
    """`padded` files put a space after the separator. Spark itself writes a quote as \\"."""

    separator: str
    padded: bool = False
    escape: str = '"'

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
        if not scores.get(separator) and _score(Dialect(" "), lines) > 1.25:
            separator = " "
    dialect = _dialect(separator, text, lines)
    if separator == " " and any("" in r.cells[:-1] for r in _trial(dialect, lines)[-5:]):
        raise InputError(
            "The columns seem to be lined up with runs of spaces, which Spark's CSV reader "
            "cannot split. Save the file with commas or tabs."
        )
    return dialect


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
