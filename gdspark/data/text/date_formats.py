"""Dates in the user's own format, which is one of Spark's datetime patterns."""

import re
from datetime import datetime
from functools import cache

from gdspark.core import sql
from gdspark.data.text import dates
from gdspark.data.text.patterns import Pattern
from gdspark.errors import InputError

_TOKEN = r"'[^']*'|([A-Za-z])\1*|."
_ZONE_LETTERS, _HOUR_LETTERS = set("VXxZzO"), set("HhKk")
# What each letter gives to `dates.moment`.
_PARTS = {
    "y": "year", "M": "month", "L": "month", "d": "day", "H": "hour", "h": "hour", "K": "hour",
    "m": "minute", "s": "second", "S": "fraction", "a": "half", "X": "zone", "x": "zone",
    "Z": "zone", "E": "weekday",
}  # fmt: skip
_WORDS = {"half": "(?i:[AP]M)", "zone": dates.ZONE, "weekday": "[A-Za-z]+"}


def names_zone(date_format: str) -> bool:
    return bool(_letters(date_format) & _ZONE_LETTERS)


def is_timed(date_format: str) -> bool:
    return bool(_letters(date_format) & _HOUR_LETTERS)


def _letters(date_format: str) -> set[str]:
    return set(re.sub("'[^']*'", "", date_format))


def _literal(token: str) -> str | None:
    return re.escape(token.strip("'")) if token.startswith("'") or not token.isalpha() else None


@cache
def shape(date_format: str) -> Pattern:
    """Roughly what a Spark pattern matches: enough to tell which columns it is meant for."""

    def piece(found: re.Match[str]) -> str:
        token = found[0]
        if (literal := _literal(token)) is not None:
            return literal
        if token[0] in "EaVXxZzO" or token.startswith("MMM"):
            return "[^ ]+?"
        return f"[0-9]{{{len(token)}}}" if token[0] == "y" and token != "y" else "[0-9]+"

    return Pattern(re.sub(_TOKEN, piece, date_format))


def formatted(column: str, date_format: str) -> str:
    """SQL for a date in the user's own pattern; null where it does not parse."""
    value, full = f"trim({column})", date_format
    if not names_zone(date_format):
        value, full = f"concat({value}, ' +0000')", f"{date_format} Z"
    moment = f"try_to_timestamp({value}, {sql.text(full)})"
    if is_timed(date_format):
        return moment
    return f"date_from_unix_date(CAST(unix_seconds({moment}) DIV 86400 AS INT))"


def value(cell: str, date_format: str) -> datetime | None:
    """`formatted`, in Python."""
    if not (found := _with_parts(date_format).whole.match(cell)):
        return None
    parts = found.groupdict()
    parts.pop("weekday", None)
    if len(parts["year"]) == 2:
        parts["year"] = "20" + parts["year"]  # Spark's century for yy.
    if fraction := parts.pop("fraction", None):
        parts["second"] = f"{parts.get('second', '0')}.{fraction}"
    return dates.moment(**parts)


@cache
def _with_parts(date_format: str) -> Pattern:
    """The format as a pattern with a named group for each part of a date."""
    seen: set[str] = set()

    def piece(found: re.Match[str]) -> str:
        token = found[0]
        if (literal := _literal(token)) is not None:
            return literal
        part = _PARTS.get(token[0])
        if part is None or part in seen:
            raise InputError(
                f"The model reads dates as {date_format}, and only Spark can read its {token}. "
                "Convert the column with pandas.to_datetime."
            )
        seen.add(part)
        if part == "month" and len(token) > 2:
            return f"(?P<month>{dates.MONTH_NAME})"
        width = {"y": "4", "S": f"1,{len(token)}"}.get(token if part == "year" else token[0])
        width = width or ("1,2" if len(token) == 1 else str(len(token)))
        return f"(?P<{part}>{_WORDS.get(part, f'[0-9]{{{width}}}')})"

    return Pattern(re.sub(_TOKEN, piece, date_format))
