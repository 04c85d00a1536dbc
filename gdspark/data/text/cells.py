"""A notation applied to cells of text: as SQL for Spark, and as Python for pandas."""

from collections.abc import Callable
from datetime import datetime

from gdspark.core import sql
from gdspark.core.notation import PERCENT, Booleans, Dates, Notation, Numbers, Text
from gdspark.data.text import date_formats, dates, numbers
from gdspark.data.text.patterns import PADDING, Pattern, missing_in
from gdspark.errors import InputError

_CELL = "gdspark_cell"
_TRUE = Pattern(r"(?i:true|yes|t|y)|1(?:\.0*)?")
_FALSE = Pattern(r"(?i:false|no|f|n)|0(?:\.0*)?")


def as_sql(name: str, column: str, notation: Notation, advice: str | None = None) -> str:
    """A double, boolean, date, timestamp or string. A cell that is none fails the job."""
    absent = missing_in(notation)
    if isinstance(notation, Text):
        return f"IF({absent.test(column)}, NULL, btrim({column}, {sql.text(PADDING)}))"
    quick, thorough = _ways(column, notation)
    refused = refusal(name, _CELL, advice or _advice(notation))
    is_missing = f"{_CELL} IS NULL OR {absent.test(_CELL)}"
    careful = aside(column, lambda _: f"IF({is_missing}, NULL, coalesce({thorough}, {refused}))")
    if quick is None:
        return careful
    if notation.missing:
        # The user's marker may be a valid number or date, such as -999.
        quick = f"IF({absent.test(column)}, NULL, {quick})"
    return f"coalesce({quick}, {careful})"


def as_value(name: str, cell: str, notation: Notation) -> float | datetime | str | None:
    """`as_sql` for one cell. None is a missing value, and a boolean is 0 or 1."""
    if missing_in(notation).fits(cell):
        return None
    value: float | datetime | None = None
    match notation:
        case Text():
            return cell.strip(PADDING)
        case Numbers() if numbers.pattern(notation).fits(cell):
            value = numbers.value(cell, notation)
        case Booleans() if _TRUE.fits(cell) or _FALSE.fits(cell):
            value = float(_TRUE.fits(cell))
        case Dates(format=str(given)):
            value = date_formats.value(cell, given)
        case Dates() if notation.spelling:
            value = dates.spelled(notation.spelling, notation.timed).value(cell)
    if value is None:
        raise InputError(f"Column {name!r} holds '{cell[:200]}', {_advice(notation)}")
    return value


def refusal(name: str, value: str, advice: str) -> str:
    return sql.refusal(f"Column {name!r} holds '", value, f"', {advice}")


def aside(value: str, body: Callable[[str], str]) -> str:
    """`body` of the SQL `value`, which is worked out once, and kept out of the generated code.

    Spark generates no code for a zip_with. Inline, a few columns of rarely needed branches would
    make a method too large for the JVM to compile, and the whole scan would take twice as long.
    """
    return f"zip_with(array({value}), array(0), ({_CELL}, unused) -> {body(_CELL)})[0]"


def _ways(column: str, notation: Notation) -> tuple[str | None, str]:
    """SQL for the commonest form of `column`, and for every form of _CELL. Both may give null."""

    def fitting(pattern: Pattern, value: str) -> str:
        return f"IF({pattern.test(_CELL)}, {value}, NULL)"

    match notation:
        case Numbers():
            thorough = fitting(numbers.pattern(notation), numbers.thorough(_CELL, notation))
            return numbers.quick(column, notation), thorough
        case Booleans():
            return None, f"IF({_TRUE.test(_CELL)}, true, {fitting(_FALSE, 'false')})"
        case Dates(format=str(given)):
            return None, fitting(date_formats.shape(given), date_formats.formatted(_CELL, given))
        case Dates() if notation.spelling:
            spelling = dates.spelled(notation.spelling, notation.timed)
            return spelling.quick(column), fitting(spelling.pattern, spelling.thorough(_CELL))
    return None, "CAST(NULL AS DATE)"


def expected(notation: Notation) -> str:
    """What a cell must be, in words."""
    match notation:
        case Numbers():
            what = "a percentage" if notation.unit == PERCENT else "a number"
            if notation.decimal is None:
                return f"{what} without a decimal mark"
            sure = notation.grouped or notation.decimal == "comma"
            return f"{what} with a decimal {notation.decimal}" if sure else what
        case Dates(format=str(given)):
            return f"a date in the format {given}"
        case Dates():
            return f"a date like {notation.spelling}" if notation.spelling else "a known date"
    return "true or false"


def _advice(notation: Notation) -> str:
    remedy = "Correct it, or convert the column from text yourself."
    if notation == Numbers():
        remedy = "Correct it, or name the column in categorical."
    return f"which is not {expected(notation)}. {remedy}"
