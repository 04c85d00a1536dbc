"""The notation of each column of a CSV file. What the head shows holds for every row."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self, TypeVar

from pyspark.sql import DataFrame

from gdspark.core import levels, sql
from gdspark.core.notation import PERCENT, Booleans, Dates, Mark, Notation, Numbers, Text
from gdspark.data.csv.layout import BOOLEAN
from gdspark.data.failures import translated
from gdspark.data.source import Source
from gdspark.data.text import cells, date_formats, dates, numbers
from gdspark.data.text.numbers import ZERO
from gdspark.data.text.patterns import FIGURE_MARKERS, PADDING, Pattern, missing, missing_in

log = logging.getLogger(__name__)

Kind = TypeVar("Kind", Numbers, Dates, Text)
_ANSWER = Pattern("(?i:true|false|yes|no|t|f)")
# Leading zeros and long runs of digits mark a code, which a double would not keep.
_CODE = Pattern("0[0-9]+|[0-9]{16,}")
_LETTER = Pattern("(?i:y|n)")
_LOST = "\ufffd"
_IF_MISSING = "If it stands for a missing value, list it in --missing-values."
_IF_ZERO = "If a dash stands for zero, write 0."


@dataclass(frozen=True)
class Typed:
    """SQL for a column, and its notation if it was text and had a value to go by."""

    sql: str
    notation: Notation | None = None


@dataclass(frozen=True)
class Columns:
    """`samples` has the head's values of each string column of `frame`.

    `replacements` is why a value may hold U+FFFD. `known` are a model's notations, which settle
    what neither a flag nor the column's own values do.
    """

    frame: DataFrame
    samples: Mapping[str, Sequence[str]]
    source: Source
    separator: str
    replacements: Literal["written", "undecodable", "unknown"] = "unknown"
    known: Mapping[str, Notation] = field(default_factory=dict)

    def knowing(self, known: Mapping[str, Notation]) -> Self:
        return replace(self, known=known)

    def text(self, name: str) -> Typed:
        column = sql.name(name)
        if name not in self.samples:
            return Typed(column)
        notation = self._text(name)
        value = cells.as_sql(name, column, notation)
        if self.replacements != "written":
            refusal = cells.refusal(name, column, self._lost_advice)
            value = f"IF(contains({column}, '{_LOST}'), {refusal}, {value})"
        return Typed(value, notation)

    def either(self, name: str) -> Typed:
        if name not in self.samples:
            return Typed(sql.name(name))
        if known := self.known.get(name):
            return self.text(name) if isinstance(known, Text) else self.numeric(name)
        values = self._values(name)
        if self._is_date(name, values) or _mostly(values, BOOLEAN.fits):
            return self._typed(name, values)
        if _mostly(values, numbers.is_number) and not any(map(_CODE.fits, values)):
            return self._typed(name, values)
        return self.text(name) if values else Typed(self.text(name).sql)

    def numeric(self, name: str) -> Typed:
        """Runs a job only where the head has no value but 0, or cannot tell days from months."""
        if name not in self.samples:
            return Typed(sql.name(name))
        return self._typed(name, self._values(name))

    def _typed(self, name: str, values: Sequence[str]) -> Typed:
        known = self.known.get(name)
        notation: Notation
        if isinstance(known, Dates) or self._is_date(name, values):
            notation = self._dates(name, values)
        elif _mostly(values, _ANSWER.fits) or (
            isinstance(known, Booleans) and (not values or any(map(_LETTER.fits, values)))
        ):
            notation = Booleans(self._markers(name))
        else:
            notation = self._numbers(name, values)
        advice = self._advice(name, notation, values)
        value = cells.as_sql(name, sql.name(name), notation, advice)
        return Typed(value, notation if known or self._shows_notation(name, values) else None)

    def _shows_notation(self, name: str, values: Sequence[str]) -> bool:
        """Zeros alone prove no unit. Scans for another value if the head has none."""
        if not values:
            return False
        if self._markers(name) or self.source.decimal or not all(map(ZERO.fits, values)):
            return True
        column = sql.name(name)
        return bool(self._search(name, f"NOT ({ZERO.test(column)} OR {missing(()).test(column)})"))

    def _known(self, name: str, kind: type[Kind]) -> Kind | None:
        known = self.known.get(name)
        return known if isinstance(known, kind) else None

    def _markers(self, name: str) -> tuple[str, ...]:
        known = self.known.get(name)
        return tuple(self.source.missing_values) or (known.missing if known else ())

    def _present(self, name: str) -> list[str]:
        absent = missing(self._markers(name))
        return [value for value in dict.fromkeys(self.samples[name]) if not absent.fits(value)]

    def _values(self, name: str) -> list[str]:
        is_missing = missing(self._markers(name)).test(sql.name(name))
        return self._present(name) or self._search(name, f"NOT {is_missing}")

    def _search(self, name: str, wanted: str) -> list[str]:
        """Some values from anywhere in the column. Scans until it has them."""
        with translated():
            rows = self.frame.where(wanted).selectExpr(sql.name(name)).limit(100).collect()
        return [row[0] for row in rows]

    def _text(self, name: str) -> Text:
        known, markers = self._known(name, Text), self._markers(name)
        absent = missing_in(Text(markers, figures=True))
        values = [v.strip(PADDING) for v in dict.fromkeys(self.samples[name]) if not absent.fits(v)]
        mark, _ = self._mark(name, values if _mostly(values, numbers.is_number) else [])
        figures = all(levels.value_of(v, mark) is not None or BOOLEAN.fits(v) for v in values)
        if known and known.figures and not figures:
            # NA was missing in the rows so far, and a new word must not turn it into a level.
            markers = markers or FIGURE_MARKERS
        return Text(
            markers,
            mark,
            figures=figures and (known.figures if known else bool(values)),
            similar=self.source.similar_levels or (known.similar if known else None),
        )

    def _numbers(self, name: str, values: Sequence[str]) -> Numbers:
        known = self._known(name, Numbers)
        mark, sure = self._mark(name, values)
        if mark == "comma":
            log.info("Column %r is read with a decimal comma; --decimal overrides that.", name)
        unit = (known.unit if known else "") or numbers.currency_of(values)
        # A model of plain numbers cannot say whether it was fitted on 63 or on 0.63.
        if not known and any(PERCENT in value for value in values):
            signed = _mostly(values, numbers.percentage(mark).fits)
            unit = PERCENT if signed else unit
        return numbers.fitted_to(Numbers(self._markers(name), mark, sure, unit), values)

    def _mark(self, name: str, values: Sequence[str]) -> tuple[Mark | None, bool]:
        """The column's decimal mark, and whether it is sure enough to read thousands by."""
        if mark := self.source.decimal or numbers.proven_mark(values):
            return mark, True
        marks = set(self._proven_marks.values())
        if known := self._known_mark(name):
            # A column that is new, or has changed, casts doubt on the whole file's convention.
            if any(m not in (known, self._known_mark(n)) for n, m in self._proven_marks.items()):
                return None, False
            numeric = self._known(name, Numbers)
            return known, known in marks or bool(numeric and numeric.grouped)
        if len(marks) == 1:
            return marks.pop(), True
        # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
        return None if marks or self.separator == ";" else "point", False

    def _known_mark(self, name: str) -> Mark | None:
        known = self.known.get(name)
        return known.decimal if isinstance(known, Numbers | Text) else None

    @cached_property
    def _proven_marks(self) -> dict[str, Mark]:
        return {
            name: mark
            for name, values in self.samples.items()
            if (mark := numbers.proven_mark(set(values)))
            and _mostly(self._present(name), numbers.is_number)
        }

    def _is_date(self, name: str, values: Sequence[str]) -> bool:
        return bool(self._date_format(name, values)) or _mostly(values, dates.is_date)

    def _date_format(self, name: str, values: Sequence[str]) -> str | None:
        known = self._known(name, Dates)
        for given in (self.source.date_format, known.format if known else None):
            if given and _mostly(values, date_formats.shape(given).fits):
                return given
        return None

    def _dates(self, name: str, values: Sequence[str]) -> Dates:
        known, markers = self._known(name, Dates), self._markers(name)
        if given := self._date_format(name, values):
            timed, zoned = date_formats.is_timed(given), date_formats.names_zone(given)
            return Dates(markers, None, given, timed, zoned)
        if known and not _mostly(values, dates.is_date):
            return replace(known, missing=markers)
        spelling = dates.spelling_of(
            values,
            lambda proof: self._search(name, proof.test(sql.name(name))),
            known.spelling if known else None,
        )
        timed = any(":" in value for value in values) or bool(known and known.timed)
        zoned = spelling is not None and all(map(dates.spelled(spelling, timed).names_zone, values))
        return Dates(markers, spelling, None, timed, zoned)

    def _advice(self, name: str, notation: Notation, values: Sequence[str]) -> str:
        wrong = f"which is not {cells.expected(notation)}"
        if self.replacements != "written" and any(_LOST in value for value in values):
            return self._lost_advice
        match notation:
            case Dates(spelling=None, format=None):
                return (
                    "a date that can be read in more than one way. Give --date-format, such as "
                    "d/M/yyyy or M/d/yy."
                )
            case Dates():
                return f"{wrong} (see --date-format). {_IF_MISSING}"
            case Numbers(unit="%"):
                return f"{wrong}. Write every value of the column with its %. {_IF_MISSING}"
            case Numbers() if name in self.known and any(PERCENT in value for value in values):
                return "but the model was fitted on plain numbers. Write it as it was then."
            case Numbers() if not _mostly(values, numbers.is_number):
                wrong = "which is not a number. For a category, give --categorical."
            case Numbers(grouped=True):
                wrong += " (see --decimal)."
            case Numbers():
                wrong = (
                    "which is not a number, or is one whose decimal mark the file leaves open: "
                    "then give --decimal point or --decimal comma."
                )
            case _:
                return f"{wrong}. {_IF_MISSING}"
        dashes = any(value.strip(PADDING) == "-" for value in values)
        return " ".join([wrong, *([_IF_ZERO] if dashes else []), _IF_MISSING])

    @property
    def _lost_advice(self) -> str:
        encoding = self.source.encoding
        if self.replacements == "undecodable":
            return f"which is not {encoding} text. Give the file's --encoding."
        return (
            f"in which U+FFFD stands for a lost character. Either the file is not {encoding} text: "
            "give its --encoding. Or the character was lost before it was saved: correct it."
        )


def _mostly(values: Sequence[str], test: Callable[[str], bool]) -> bool:
    """Whether two in three pass: a stray word is then an error, not a change of type."""
    judged = values[:200]
    return 3 * sum(map(test, judged)) >= 2 * len(judged) > 0
