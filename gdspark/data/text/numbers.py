"""Numbers as people write them: either decimal mark, thousands, a currency or %, a minus."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from gdspark.core import sql
from gdspark.core.notation import PERCENT, Mark, Numbers
from gdspark.data.text.patterns import Pattern

_MARKS: tuple[Mark, ...] = ("point", "comma")
_CURRENCY = r"(?:R|US|C|A)?\$|[€£¥₹₩₽]"
_SPACES = " \u00a0\u202f\u2009"
_GAPS = _SPACES + "'’"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_ENOUGH = 50
_BARE = Pattern(rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}")
ZERO = Pattern("0(?:[.,]0*)?")
_NEGATIVE = "(?<![eE])[-−(]"
_DIGIT = "[0-9]"


@cache
def spelling(mark: Mark | None, currency: str = _CURRENCY, grouped: bool = True) -> Pattern:
    """Every number under this decimal mark; with none, whole numbers only."""
    point, other = {"point": (r"\.", ","), "comma": (",", "."), None: ("", "")}[mark]
    whole = "[0-9]+"
    if grouped:
        # Indian grouping, as in 12,34,567, has pairs before the last three.
        pairs = "(?:,[0-9]{2})*" if mark == "point" else ""
        whole += f"|[1-9][0-9]{{0,2}}{pairs}(?:[{other}{_GAPS}][0-9]{{3}})+"
    digits = f"(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)" if mark else f"(?:{whole})"
    sign = f"[{_SPACES}]*(?:{currency})[{_SPACES}]*"
    unit = f"(?:{sign})?" if currency else ""
    amount = f"{unit}{digits}{_EXPONENT}{unit}"
    # A spreadsheet's accounting format writes 0 as a dash beside the currency.
    zero = f"|{sign}[-–]|[-–]{sign}" if currency else ""
    return Pattern(rf"{unit}(?:[-+−]?{amount}|\({amount}\)|{amount}-){zero}")


@cache
def percentage(mark: Mark | None, grouped: bool = True) -> Pattern:
    """Without its sign, 63 could mean 63% or 6,300%. Only 0 is the same either way."""
    signed = f"(?=.*%)(?=.*{_DIGIT})(?:{spelling(mark, PERCENT, grouped).body})"
    return Pattern(f"{signed}|{ZERO.body}")


@cache
def pattern(notation: Numbers) -> Pattern:
    if notation.unit == PERCENT:
        return percentage(notation.decimal, notation.grouped)
    return spelling(notation.decimal, re.escape(notation.unit), notation.grouped)


def is_number(value: str) -> bool:
    return _BARE.fits(value) or any(_fits(value, mark) for mark in _MARKS)


def _fits(value: str, mark: Mark) -> bool:
    return (percentage(mark) if PERCENT in value else spelling(mark)).fits(value)


def proven_mark(values: Iterable[str]) -> Mark | None:
    """The mark that these values bear out. 1.5 and 1,234,567 prove a point; 1.234 proves none."""
    votes: Counter[Mark] = Counter()
    for value in values:
        if "." in value or "," in value:
            marks = [mark for mark in _MARKS if _fits(value, mark)]
            votes.update(marks if len(marks) == 1 else [])
        if votes.total() == _ENOUGH:
            break
    return votes.most_common(1)[0][0] if votes else None


def currency_of(values: Iterable[str]) -> str:
    """The first sign that appears. A second currency in one column is an error."""
    found = re.search(_CURRENCY, " ".join(values))
    return found[0] if found else ""


def fitted_to(notation: Numbers, values: Sequence[str]) -> Numbers:
    """`notation` with what these values show beyond their mark and unit."""
    comma, seen = notation.decimal == "comma", values[:_ENOUGH]
    places = None
    if comma and any("." in value for value in values):
        places = max(map(len, re.findall(",([0-9]*)", " ".join(values))), default=0)
    return replace(
        notation,
        places=places,
        bare=all(_BARE.fits(v.replace(",", ".") if comma else v) for v in seen),
        padded=any(value.endswith(" ") for value in seen),
    )


def quick(column: str, notation: Numbers) -> str | None:
    """SQL without a regular expression, for bare numbers; it gives null for anything else.

    A failed cast throws inside Spark, which is slow, so there is none for a column that is not
    bare, and words such as NA, which sort after the digits, never reach it.
    """
    if not notation.bare or notation.unit == PERCENT:
        return None
    bare = f"rtrim({column})" if notation.padded else column
    if notation.decimal == "comma":
        bare = f"replace({bare}, ',', '.')"
    guard = f"{column} < ':'"
    if notation.decimal != "point":
        guard += f" AND NOT contains({column}, '.')"
    # Java reads 12d and 12f as 12, but takes only one such suffix, so adding ours rules them out.
    return f"IF({guard}, try_cast(concat({bare}, 'd') AS DOUBLE), NULL)"


def thorough(column: str, notation: Numbers) -> str:
    """SQL for any value that fits `pattern(notation)`."""
    digits = f"regexp_replace({column}, {sql.text(_ornaments(notation))}, '')"
    size = f"CAST(replace({digits}, ',', '.') AS DOUBLE)"
    value = f"IF({column} RLIKE {sql.text(_NEGATIVE)}, -1D, 1D) * {size}"
    return f"IF({column} RLIKE '{_DIGIT}', {value} / {sql.number(_divisor(notation))}, 0D)"


def value(cell: str, notation: Numbers) -> float:
    """`thorough`, in Python."""
    if not re.search(_DIGIT, cell):
        return 0.0
    size = float(re.sub(_ornaments(notation), "", cell).replace(",", "."))
    return (-size if re.search(_NEGATIVE, cell) else size) / _divisor(notation)


def _ornaments(notation: Numbers) -> str:
    point, other = (",", ".") if notation.decimal == "comma" else (".", ",")
    return f"^[^0-9{point}]+|[^0-9]+$|[{other}{_GAPS}]"


def _divisor(notation: Numbers) -> int:
    return 100 if notation.unit == PERCENT else 1
