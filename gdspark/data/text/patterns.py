"""Regular expressions that mean the same in Python, on the head, and in Spark, on every row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gdspark.core import sql

PADDING = " \t\r\n\u00a0\0"
_PAD = f"[{PADDING}]*"
_MISSING_TEXT = r"(?i:NA|#?N/A|<NA>|NaN|null)|\?|\\N"
# These can be real categories, but never numbers. A dash is left out: accountants mean 0 by it.
_MISSING_FIGURE = r"(?i:none|NaT|-nan)|\.|\*+"


@dataclass(frozen=True)
class Pattern:
    """What a whole cell looks like, padding aside."""

    body: str

    @cached_property
    def whole(self) -> re.Pattern[str]:
        return re.compile(f"^{_PAD}(?:{self.body}){_PAD}$")

    def fits(self, value: str) -> bool:
        return self.whole.match(value) is not None

    def test(self, column: str) -> str:
        return f"{column} RLIKE {sql.text(self.whole.pattern)}"

    def group(self, column: str, number: int) -> str:
        return f"regexp_extract({column}, {sql.text(self.whole.pattern)}, {number})"


def missing(markers: Sequence[str], figures: bool = True) -> Pattern:
    """An empty cell, or one of the user's markers, or failing those one of the usual ones."""
    if markers:
        # A marker such as -999 turns into -999.0 in a column of decimals.
        zeros = {marker: "(?:[.,]0*)?" * marker.lstrip("-").isdigit() for marker in markers}
        return Pattern("|" + "|".join(re.escape(m.strip()) + tail for m, tail in zeros.items()))
    return Pattern(f"|{_MISSING_TEXT}|{_MISSING_FIGURE}" if figures else f"|{_MISSING_TEXT}")


def one_of(column: str, values: Sequence[str]) -> str:
    return f"{column} IN ({', '.join(map(sql.text, values))})" if values else "false"
