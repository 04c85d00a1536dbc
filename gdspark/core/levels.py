"""Which spellings of a category's values are one level, and the order of levels.

The regular expressions here mean the same in Python and in Spark.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache, lru_cache

from gdspark.core.notation import Mark, Text
from gdspark.errors import InputError

TRUTHS = ("false", "true")
# Only these are ignored: A+ and A-, or <5 and >5, differ in earnest.
TRAILING_MARKS, SPACES = "[ .,;:!]+$", "[ \t\u00a0]+"
_REMEMBERED = 2**16


@cache
def number_pattern(decimal: Mark | None, zeros: bool = False) -> re.Pattern[str]:
    """A number that a double keeps. With `zeros`, 007 is one too, and not a code."""
    whole = "[0-9]{1,15}" if zeros else "(?:0|[1-9][0-9]{0,14})"
    mark = "[.]" if decimal == "point" else "[.,]"
    # Under a decimal comma, 1.000 is not 1.
    thousands = {"point": "", "comma": "[.]", None: "[.,]"}[decimal]
    guard = f"(?![-+]?[1-9][0-9]{{0,2}}{thousands}[0-9]{{3}}$)" if thousands else ""
    digits = f"(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)"
    return re.compile(f"^{guard}[-+]?{digits}(?:[eE][-+]?[0-9]{{1,2}})?$")


@lru_cache(_REMEMBERED)
def value_of(spelling: str, decimal: Mark | None = "point", zeros: bool = False) -> float | None:
    if number_pattern(decimal, zeros).match(spelling):
        return float(spelling.replace(",", ".")) + 0.0  # Adding 0 turns −0.0 into 0.0.
    return None


def number_name(value: float) -> str:
    """2, 2.0 and 2.50 are the levels '2' and '2.5'."""
    return str(int(value)) if value.is_integer() and abs(value) < 9e18 else repr(value)


@lru_cache(_REMEMBERED)
def folded(spelling: str) -> str:
    """What is left without case, doubled spaces and final punctuation."""
    return re.sub(TRAILING_MARKS, "", re.sub(SPACES, " ", spelling.lower()))


def named(column: str, spellings: Collection[str], text: Text) -> dict[str, str]:
    """The level of each of a column's distinct spellings."""
    names = {spelling: unicodedata.normalize("NFC", spelling) for spelling in spellings}
    by_value = _by_value(spellings, text.decimal)
    if by_value and (text.similar != "keep" or len(set(by_value.values())) == len(spellings)):
        return by_value
    if text.similar == "keep":
        return names
    alike = defaultdict(set)
    for name in names.values():
        value = value_of(name, text.decimal)
        # NFKC also undoes full-width letters and ligatures.
        alike[folded(unicodedata.normalize("NFKC", name)) if value is None else value].add(name)
    chosen: dict[str, str] = {}
    for group in alike.values():
        first, *rest = sorted(group, key=lambda name: (len(name), not name.istitle(), name))
        if rest and text.similar is None:
            raise too_similar(column, first, rest[0])
        chosen |= dict.fromkeys(group, first)
    return {spelling: chosen[name] for spelling, name in names.items()}


def too_similar(column: str, a: str, b: str) -> InputError:
    return InputError(
        f"Column {column!r} holds both {a!r} and {b!r}. Give --similar-levels merge if such "
        "spellings mean the same, or --similar-levels keep if they do not."
    )


def _by_value(spellings: Collection[str], decimal: Mark | None) -> dict[str, str] | None:
    if all(spelling.lower() in TRUTHS for spelling in spellings):
        return {spelling: spelling.lower() for spelling in spellings}
    names = {}
    for spelling in spellings:
        if (value := value_of(spelling, decimal)) is None:
            return None
        names[spelling] = number_name(value)
    return names


def ordered(levels: Iterable[str], by_value: bool) -> tuple[str, ...]:
    """With `by_value`, as numbers if all are numbers. Otherwise as text."""
    as_text = sorted(levels)
    try:
        return tuple(sorted(as_text, key=float) if by_value else as_text)
    except ValueError:
        return tuple(as_text)
