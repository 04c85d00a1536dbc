"""How the cells of a column of text are read. A notation is data: a model stores it, and
`data.text` evaluates it in SQL and in Python. docs/columns.md describes each field.

In each class, `missing` is the markers of a missing value; empty means the usual ones.
"""

from dataclasses import dataclass, replace
from typing import Literal

from gdspark.errors import InputError

Mark = Literal["point", "comma"]
Similar = Literal["merge", "keep"]
DateSpelling = Literal[
    "2024-01-31", "31/01/2024", "01/31/2024", "31 Jan 2024", "Jan 31, 2024", "2024-01", "Jan 2024"
]
DAY_OR_MONTH_FIRST = ("31/01/2024", "01/31/2024")
PERCENT = "%"


@dataclass(frozen=True)
class Numbers:
    missing: tuple[str, ...] = ()
    # None where nothing settled the mark, so that only whole numbers can be read.
    decimal: Mark | None = "point"
    # Whether the mark is sure enough to take the other one for thousands.
    grouped: bool = False
    # A currency sign that a value may have, or PERCENT, which it must have.
    unit: str = ""
    # Where points marked thousands: the most decimal places that a value had.
    places: int | None = None
    # Whether the values had no ornament, and whether spaces followed. These change only speed.
    bare: bool = True
    padded: bool = False


@dataclass(frozen=True)
class Booleans:
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dates:
    """`format`, a pattern of Spark's, outranks `spelling`. With neither, no date can be read."""

    missing: tuple[str, ...] = ()
    spelling: DateSpelling | None = "2024-01-31"
    format: str | None = None
    timed: bool = True
    # Whether the times named their zone. One that does not is in UTC.
    zoned: bool = False


@dataclass(frozen=True)
class Text:
    """A category or a key. With `figures` its values were numbers or booleans, so NA is no code."""

    missing: tuple[str, ...] = ()
    decimal: Mark | None = "point"
    figures: bool = False
    similar: Similar | None = None


Notation = Numbers | Booleans | Dates | Text
KINDS: dict[str, type[Notation]] = {
    "numbers": Numbers, "booleans": Booleans, "dates": Dates, "text": Text,
}  # fmt: skip


def kind_of(notation: Notation) -> str:
    return next(kind for kind, cls in KINDS.items() if isinstance(notation, cls))


def numeric_markers(notation: Notation) -> list[float]:
    """The markers, such as -999, that outlive another reader's turning the column into numbers."""
    digits = (marker.strip().replace(",", ".") for marker in notation.missing)
    return sorted({float(d) for d in digits if d.removeprefix("-").replace(".", "", 1).isdecimal()})


def joined(column: str, a: Notation | None, b: Notation | None) -> Notation | None:
    """One notation for rows that were read by either. `a` wins where both could be right."""
    if a is None or b is None or type(a) is not type(b):
        return a or b

    def agree(what: str, flag: str, ours: object, theirs: object) -> None:
        if ours and theirs and ours != theirs:
            raise InputError(
                f"These moments read column {column!r} in different ways: {what} is {ours} in one "
                f"and {theirs} in the other. Make them again, with the same {flag}."
            )

    markers = (numeric_markers(notation) or "none" for notation in (a, b))
    agree("the number that stands for a missing value", "--missing-values", *markers)
    if isinstance(a, Numbers) and isinstance(b, Numbers):
        agree("the decimal mark", "--decimal", a.decimal, b.decimal)
        if PERCENT in (a.unit, b.unit):
            agree("the unit", "unit", a.unit or "none", b.unit or "none")
        agree("the currency", "currency", a.unit, b.unit)
        places = [n.places for n in (a, b) if n.places is not None]
        a = replace(
            a,
            decimal=a.decimal or b.decimal,
            grouped=a.grouped or b.grouped,
            unit=a.unit or b.unit,
            places=max(places, default=None),
            bare=a.bare and b.bare,
        )
    elif isinstance(a, Dates) and isinstance(b, Dates):
        agree("the format of dates", "--date-format", a.format, b.format)
        if a.spelling in DAY_OR_MONTH_FIRST and b.spelling in DAY_OR_MONTH_FIRST:
            agree("the spelling of dates", "--date-format", a.spelling, b.spelling)
        a = replace(a, timed=a.timed or b.timed)
    elif isinstance(a, Text) and isinstance(b, Text):
        agree("the choice for similar levels", "--similar-levels", a.similar, b.similar)
        a = replace(
            a,
            decimal=a.decimal or b.decimal,
            figures=a.figures and b.figures,
            similar=a.similar or b.similar,
        )
    return replace(a, missing=a.missing or b.missing)
