"""Dates and times as people write them. A time with no zone is UTC, whatever the session's zone.

Each spelling is rearranged into ISO form and cast, since Spark's pattern parser behaves by the
session's timeParserPolicy and reads only one exact spelling.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gdspark.core import sql
from gdspark.data.text.patterns import Pattern

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NAME = (
    "((?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))\.?"
)
_YEAR, _SMALL = "([0-9]{4})", "([0-9]{1,2})"
_ORDINAL = f"{_SMALL}(?:st|nd|rd|th)?"
_CLOCK = (
    rf"(?:T|,? +){_SMALL}:([0-9]{{2}})(:[0-9]{{2}}(?:\.[0-9]+)?)?[ {chr(0x202F)}]?((?i:[AP]M))?"
    " ?(Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)?"
)
_HOUR, _MINUTE, _SECOND, _HALF, _ZONE = range(4, 9)
_ABOVE_TWELVE = "(?:1[3-9]|2[0-9]|3[01])"
_DAY_PROOF = Pattern(f"{_ABOVE_TWELVE}[-/.][0-9]{{1,2}}[-/.][0-9]{{4}}.*")
_MONTH_PROOF = Pattern(f"[0-9]{{1,2}}[-/.]{_ABOVE_TWELVE}[-/.][0-9]{{4}}.*")
ORDER_PROOF = Pattern(f"{_DAY_PROOF.body}|{_MONTH_PROOF.body}")
SHORT_YEAR = Pattern(f"{_SMALL}[-/. ](?:{_SMALL}|{_NAME})[-/. ][0-9]{{2}}(?:{_CLOCK})?")


@dataclass(frozen=True)
class Spelling:
    """Three groups in `order`, then perhaps a time. In `order`, M is a month by name."""

    example: str
    day: str
    order: str
    timed: bool = True

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(f"{self.day}(?:{_CLOCK})?" if self.timed else self.day)

    def quick(self, column: str) -> str | None:
        """SQL for the commonest form without a regular expression; null for the others."""
        if self.example != _ISO.example:
            return None
        if self.timed:
            moment = f"try_cast(concat({column}, 'Z') AS TIMESTAMP_LTZ)"
            return f"IF(length({column}) = 19 AND substr({column}, 17, 1) = ':', {moment}, NULL)"
        day = f"try_cast({column} AS DATE)"
        return f"IF(length({column}) = 10 AND substr({column}, 8, 1) = '-', {day}, NULL)"

    def thorough(self, column: str) -> str:
        """SQL for a value that fits the pattern; null where there is no such day or time."""

        def part(number: int, default: str | None = None) -> str:
            found = self.pattern.group(column, number)
            return f"coalesce(nullif({found}, ''), '{default}')" if default else found

        year, month, day = (self.order.lower().index(letter) + 1 for letter in "ymd")
        number = part(month)
        if "M" in self.order:
            number = f"CAST(instr('{_MONTHS}', lower(left({number}, 3))) DIV 4 + 1 AS STRING)"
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


_ISO = Spelling("2024-01-31", f"{_YEAR}[-/.]{_SMALL}[-/.]{_SMALL}", "ymd")
DAY_FIRST = Spelling("31/01/2024", f"{_SMALL}[-/.]{_SMALL}[-/.]{_YEAR}", "dmy")
_SPELLINGS = (
    _ISO,
    DAY_FIRST,
    Spelling("31 Jan 2024", rf"{_ORDINAL}\.?[-/ ]?{_NAME}[-/, ]*{_YEAR}", "dMy"),
    Spelling("Jan 31, 2024", f"{_NAME}[-/ ]{_ORDINAL}[-/, ]+{_YEAR}", "Mdy"),
    Spelling("2024-01", f"{_YEAR}[-/](0[1-9]|1[0-2])()", "ymd"),
    Spelling("Jan 2024", f"{_NAME}[-/ ]{_YEAR}()", "Myd"),
)


def is_date(value: str) -> bool:
    return SHORT_YEAR.fits(value) or any(s.pattern.fits(value) for s in _SPELLINGS)


def spelling_of(values: Sequence[str], search: Callable[[Pattern], list[str]]) -> Spelling | None:
    """How most of these dates are spelled; None where that leaves the order or century open.

    `search` looks through the rest of the column, and is called only if `values` are ambiguous.
    """
    counts = {spelling: sum(map(spelling.pattern.fits, values)) for spelling in _SPELLINGS}
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return None
    best = replace(best, timed=any(":" in value for value in values))
    if best.order != "dmy":
        return best
    proofs = list(filter(ORDER_PROOF.fits, values)) or search(ORDER_PROOF)
    if proofs and _MONTH_PROOF.fits(proofs[0]):
        return replace(best, example="01/31/2024", order="mdy")
    # Nobody who puts the month first writes dates with dots.
    return best if proofs or "." in values[0][:3] else None


def shape(date_format: str) -> Pattern:
    """Roughly what a Spark pattern matches: enough to tell which columns it is meant for."""

    def piece(found: re.Match[str]) -> str:
        token = found[0]
        if token.startswith("'") or not token.isalpha():
            return re.escape(token.strip("'"))
        if token[0] in "EaVXxZzO" or token.startswith("MMM"):
            return "[^ ]+?"
        return f"[0-9]{{{len(token)}}}" if token[0] == "y" and token != "y" else "[0-9]+"

    return Pattern(re.sub(r"'[^']*'|([A-Za-z])\1*|.", piece, date_format))


def formatted(column: str, date_format: str) -> str:
    """SQL for a date in the user's own pattern; null where it does not parse."""
    letters = set(re.sub("'[^']*'", "", date_format))
    value = f"trim({column})"
    if not letters & set("VXxZzO"):
        value, date_format = f"concat({value}, ' +0000')", f"{date_format} Z"
    moment = f"try_to_timestamp({value}, {sql.text(date_format)})"
    if letters & set("HhKk"):
        return moment
    return f"date_from_unix_date(CAST(unix_seconds({moment}) DIV 86400 AS INT))"
