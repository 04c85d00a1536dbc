"""Numbers as people write them: either decimal mark, thousands, a currency sign, a minus."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

from gdspark.core import sql
from gdspark.data.text.patterns import Pattern

Mark = Literal["point", "comma"]
_MARKS: tuple[Mark, ...] = ("point", "comma")
_CURRENCY = r"(?:R|US|C|A)?\$|[€£¥₹₩₽]"
_SPACES = " \u00a0\u202f\u2009"
_GAPS = _SPACES + "'’"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_ENOUGH = 50
_BARE = Pattern(rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}")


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
    unit = f"(?:[{_SPACES}]*(?:{currency})[{_SPACES}]*)?" if currency else ""
    amount = f"{unit}{digits}{_EXPONENT}{unit}"
    return Pattern(rf"{unit}(?:[-+−]?{amount}|\({amount}\)|{amount}-)")


def is_number(value: str) -> bool:
    return _BARE.fits(value) or any(spelling(mark).fits(value) for mark in _MARKS)


def proven_mark(values: Iterable[str]) -> Mark | None:
    """The mark that these values bear out. 1.5 and 1,234,567 prove a point; 1.234 proves none."""
    votes: Counter[Mark] = Counter()
    for value in values:
        if "." in value or "," in value:
            marks = [mark for mark in _MARKS if spelling(mark).fits(value)]
            votes.update(marks if len(marks) == 1 else [])
        if votes.total() == _ENOUGH:
            break
    return votes.most_common(1)[0][0] if votes else None


def currency_of(values: Iterable[str]) -> str:
    """The first sign that appears, as a pattern. A second currency in one column is an error."""
    found = re.search(_CURRENCY, " ".join(values))
    return re.escape(found[0]) if found else ""


def quick(column: str, mark: Mark | None, values: Sequence[str]) -> str | None:
    """SQL without a regular expression, for bare numbers; it gives null for anything else.

    A failed cast throws inside Spark, which is slow, so there is none for a column of `values`
    that are not bare, and words such as NA, which sort after the digits, never reach it.
    """
    seen = values[:_ENOUGH]
    if not all(_BARE.fits(v.replace(",", ".") if mark == "comma" else v) for v in seen):
        return None
    bare = f"rtrim({column})" if any(value.endswith(" ") for value in seen) else column
    if mark == "comma":
        bare = f"replace({bare}, ',', '.')"
    guard = f"{column} < ':'" + ("" if mark == "point" else f" AND NOT contains({column}, '.')")
    # Java reads 12d and 12f as 12, but takes only one such suffix, so adding ours rules them out.
    return f"IF({guard}, try_cast(concat({bare}, 'd') AS DOUBLE), NULL)"


def thorough(column: str, mark: Mark | None) -> str:
    """SQL for any value that fits `spelling(mark)`."""
    point, other = (",", ".") if mark == "comma" else (".", ",")
    ornaments = sql.text(f"^[^0-9{point}]+|[^0-9]+$|[{other}{_GAPS}]")
    digits = f"regexp_replace({column}, {ornaments}, '')"
    if mark == "comma":
        digits = f"replace({digits}, ',', '.')"
    negative = sql.text("(?<![eE])[-−(]")
    return f"IF({column} RLIKE {negative}, -1D, 1D) * CAST({digits} AS DOUBLE)"
