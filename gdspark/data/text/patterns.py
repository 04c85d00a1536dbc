"""Regular expressions that mean the same in Python, on the head, and in Spark, on every row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from gdspark.core import sql
from gdspark.core.notation import Notation, Text

PADDING = " \t\r\n\u00a0\0"
_PAD = f"[{PADDING}]*"
_MISSING_TEXT = r"(?i:#?N/A|<NA>|NaN|null)|\?|\\N"
# Among words this is a code, as for North America or Namibia.
_NA = "(?i:NA)"
# The usual markers among figures, for a category that began as figures and has gained words.
FIGURE_MARKERS = (
    "NA", "Na", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "NAN", "nan", "NULL", "Null", "null",
    "?", "\\N",
)  # fmt: skip
# These can be real categories, but never numbers. A dash is left out: accountants mean 0 by it.
_MISSING_FIGURE = r"(?i:none|NaT|-nan)|\.{1,3}|\*+"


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


def missing(markers: Sequence[str]) -> Pattern:
    """Among figures: an empty cell, or the user's markers, or failing those the usual ones."""
    if markers:
        # A marker such as -999 turns into -999.0 in a column of decimals.
        zeros = {marker: "(?:[.,]0*)?" * marker.lstrip("-").isdigit() for marker in markers}
        return Pattern("|" + "|".join(re.escape(m.strip()) + tail for m, tail in zeros.items()))
    return Pattern(f"|{_MISSING_TEXT}|{_NA}|{_MISSING_FIGURE}")


@cache
def missing_in(notation: Notation) -> Pattern:
    if notation.missing or not isinstance(notation, Text):
        return missing(notation.missing)
    return Pattern(f"|{_MISSING_TEXT}|{_NA}" if notation.figures else f"|{_MISSING_TEXT}")


def one_of(column: str, values: Sequence[str]) -> str:
    return f"{column} IN ({', '.join(map(sql.text, values))})" if values else "false"
