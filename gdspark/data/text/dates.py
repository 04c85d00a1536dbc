"""Dates and times as people write them. A time with no zone is UTC, whatever the session's zone.

Each spelling is rearranged into ISO form and cast, since Spark's pattern parser behaves by the
session's timeParserPolicy and reads only one exact spelling.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property

from gdspark.core.notation import DAY_OR_MONTH_FIRST, DateSpelling
from gdspark.data.text.patterns import Pattern

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
MONTH_NAME = (
    "((?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))\.?"
)
_YEAR, _SMALL = "([0-9]{4})", "([0-9]{1,2})"
_ORDINAL = f"{_SMALL}(?:st|nd|rd|th)?"
ZONE = "(Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)"
_CLOCK = (
    rf"(?:T|,? +){_SMALL}:([0-9]{{2}})(:[0-9]{{2}}(?:\.[0-9]+)?)?[ {chr(0x202F)}]?((?i:[AP]M))?"
    f" ?{ZONE}?"
)
_HOUR, _MINUTE, _SECOND, _HALF, _ZONE = range(4, 9)
_LARGEST_OFFSET = timedelta(hours=18)
_ABOVE_TWELVE = "(?:1[3-9]|2[0-9]|3[01])"
_DAY_PROOF = Pattern(f"{_ABOVE_TWELVE}[-/.][0-9]{{1,2}}[-/.][0-9]{{4}}.*")
_MONTH_PROOF = Pattern(f"[0-9]{{1,2}}[-/.]{_ABOVE_TWELVE}[-/.][0-9]{{4}}.*")
ORDER_PROOF = Pattern(f"{_DAY_PROOF.body}|{_MONTH_PROOF.body}")
SHORT_YEAR = Pattern(f"{_SMALL}[-/. ](?:{_SMALL}|{MONTH_NAME})[-/. ][0-9]{{2}}(?:{_CLOCK})?")


@dataclass(frozen=True)
class Spelling:
    """Three groups in `order`, then perhaps a time. In `order`, M is a month by name."""

    example: DateSpelling
    day: str
    order: str
    timed: bool = True

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(f"{self.day}(?:{_CLOCK})?" if self.timed else self.day)

    @property
    def _groups(self) -> list[int]:
        """The numbers of the year's, the month's and the day's group in the pattern."""
        return [self.order.lower().index(letter) + 1 for letter in "ymd"]

    def quick(self, column: str) -> str | None:
        """SQL for the commonest form without a regular expression; null for the others."""
        if self.example != _ISO.example:
            return None
        is_day = f"length({column}) = 10 AND substr({column}, 8, 1) = '-'"
        if not self.timed:
            return f"IF({is_day}, try_cast({column} AS DATE), NULL)"
        is_moment = f"length({column}) = 19 AND substr({column}, 17, 1) = ':'"
        ending = f"CASE WHEN {is_moment} THEN 'Z' WHEN {is_day} THEN ' 00:00:00Z' END"
        return f"try_cast(concat({column}, {ending}) AS TIMESTAMP_LTZ)"

    def thorough(self, column: str) -> str:
        """SQL for a value that fits the pattern; null where there is no such day or time."""

        def part(number: int, default: str | None = None) -> str:
            found = self.pattern.group(column, number)
            return f"coalesce(nullif({found}, ''), '{default}')" if default else found

        year, month, day = self._groups
        number = part(month)
        if "M" in self.order:
            number = f"CAST(instr('{MONTHS}', lower(left({number}, 3))) DIV 4 + 1 AS STRING)"
        date = f"{part(year)}, '-', {number}, '-', {part(day, '1')}"
        if not self.timed:
            return f"try_cast(concat({date}) AS DATE)"
        hour = f"CAST({part(_HOUR, '0')} AS INT)"
        hour = (
            f"CAST(CASE upper({part(_HALF)}) WHEN 'AM' THEN {hour} % 12 "
            f"WHEN 'PM' THEN {hour} % 12 + 12 ELSE {hour} END AS STRING)"
        )
        time = f"{hour}, ':', {part(_MINUTE, '00')}, {part(_SECOND, ':00')}, {part(_ZONE, 'Z')}"
        return f"try_cast(concat({date}, ' ', {time}) AS TIMESTAMP_LTZ)"

    def value(self, cell: str) -> datetime | None:
        """`thorough`, in Python; None too for a cell that does not fit the pattern."""
        if not (found := self.pattern.whole.match(cell)):
            return None
        clock = (_HOUR, _MINUTE, _SECOND, _HALF, _ZONE) if self.timed else ()
        return moment(*(found[number] for number in (*self._groups, *clock)))

    def names_zone(self, cell: str) -> bool:
        found = self.pattern.whole.match(cell)
        return bool(self.timed and found and found[_ZONE])


def moment(
    year: str,
    month: str,
    day: str | None = None,
    hour: str | None = None,
    minute: str | None = None,
    second: str | None = None,
    half: str | None = None,
    zone: str | None = None,
) -> datetime | None:
    """The instant that these parts spell, or None where there is no such day or time."""
    number = int(month) if month.isdigit() else MONTHS.split().index(month[:3].lower()) + 1
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + 12 * (half.upper() == "PM")
    seconds, _, fraction = (second or "0").lstrip(":").partition(".")
    clock = (hours, int(minute or 0), int(seconds), int(fraction[:6].ljust(6, "0")))
    try:
        return datetime(int(year), number, int(day or 1), *clock, tzinfo=UTC) - _offset(zone)
    except (ValueError, OverflowError):
        return None


def _offset(zone: str | None) -> timedelta:
    if not zone or zone.isalpha():
        return timedelta()
    digits = zone[1:].replace(":", "")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    if offset > _LARGEST_OFFSET:
        raise ValueError(zone)
    return -offset if zone[0] == "-" else offset


_ISO = Spelling("2024-01-31", f"{_YEAR}[-/.]{_SMALL}[-/.]{_SMALL}", "ymd")
_DAY_FIRST = Spelling("31/01/2024", f"{_SMALL}[-/.]{_SMALL}[-/.]{_YEAR}", "dmy")
_SPELLINGS = (
    _ISO,
    _DAY_FIRST,
    replace(_DAY_FIRST, example="01/31/2024", order="mdy"),
    Spelling("31 Jan 2024", rf"{_ORDINAL}\.?[-/ ]?{MONTH_NAME}[-/, ]*{_YEAR}", "dMy"),
    Spelling("Jan 31, 2024", f"{MONTH_NAME}[-/ ]{_ORDINAL}[-/, ]+{_YEAR}", "Mdy"),
    Spelling("2024-01", f"{_YEAR}[-/](0[1-9]|1[0-2])()", "ymd"),
    Spelling("Jan 2024", f"{MONTH_NAME}[-/ ]{_YEAR}()", "Myd"),
)


def is_date(value: str) -> bool:
    return SHORT_YEAR.fits(value) or any(s.pattern.fits(value) for s in _SPELLINGS)


@cache
def spelled(example: DateSpelling, timed: bool) -> Spelling:
    return replace(next(s for s in _SPELLINGS if s.example == example), timed=timed)


def spelling_of(
    values: Sequence[str], search: Callable[[Pattern], list[str]], known: DateSpelling | None
) -> DateSpelling | None:
    """How most of these dates are spelled; None where that leaves the order or century open.

    `search` looks through the rest of the column, and is called only if `values` are ambiguous.
    If it finds no proof either, `known`, a model's spelling, settles the order.
    """
    counts = {spelling: sum(map(spelling.pattern.fits, values)) for spelling in _SPELLINGS}
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return None
    if best.example not in DAY_OR_MONTH_FIRST:
        return best.example
    if proofs := list(filter(ORDER_PROOF.fits, values)) or search(ORDER_PROOF):
        return "01/31/2024" if _MONTH_PROOF.fits(proofs[0]) else "31/01/2024"
    if known in DAY_OR_MONTH_FIRST:
        return known
    # Nobody who puts the month first writes dates with dots.
    return "31/01/2024" if "." in values[0][:3] else None
