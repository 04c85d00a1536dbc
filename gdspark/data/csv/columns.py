"""Each column of strings as SQL of its real type. What the head shows holds for every row."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property

from pyspark.sql import DataFrame

from gdspark.core import sql
from gdspark.data.csv.layout import BOOLEAN
from gdspark.data.failures import translated
from gdspark.data.source import Source
from gdspark.data.text import dates, numbers
from gdspark.data.text.numbers import Mark
from gdspark.data.text.patterns import PADDING, Pattern, missing

log = logging.getLogger(__name__)

_CELL = "gdspark_cell"
_ANSWER = Pattern("(?i:true|false|yes|no|t|f)")
# Leading zeros and long runs of digits mark a code, which a double would not keep.
_CODE = Pattern("0[0-9]+|[0-9]{16,}")
_IF_MISSING = "If it stands for a missing value, list it in --missing-values."


class Columns:
    """`samples` has the head's values of each string column of `frame`."""

    def __init__(
        self, frame: DataFrame, samples: dict[str, Sequence[str]], source: Source, separator: str
    ) -> None:
        self._frame, self._samples, self._source = frame, samples, source
        self._separator = separator
        self._missing = missing(source.missing_values)
        self._undecodable = f"which is not {source.encoding} text. Give the file's --encoding."

    def text(self, name: str) -> str:
        column = sql.name(name)
        if name not in self._samples:
            return column
        refusal = _refusal(name, column, self._undecodable)
        return (
            f"CASE WHEN {missing(self._source.missing_values, figures=False).test(column)} "
            f"THEN NULL WHEN contains({column}, '\ufffd') THEN {refusal} "
            f"ELSE btrim({column}, {sql.text(PADDING)}) END"
        )

    def either(self, name: str) -> str:
        if name not in self._samples:
            return sql.name(name)
        values = self._present(self._samples[name]) or self._search(name, None)
        if self._is_date(values) or _mostly(values, BOOLEAN.fits):
            return self.numeric(name)
        if _mostly(values, numbers.is_number) and not any(map(_CODE.fits, values)):
            return self.numeric(name)
        return self.text(name)

    def numeric(self, name: str) -> str:
        """Runs a job only where the head has no value, or cannot tell days from months."""
        column = sql.name(name)
        if name not in self._samples:
            return column
        values = self._present(self._samples[name]) or self._search(name, None)
        if self._is_date(values):
            return self._date(name, values)
        if _mostly(values, _ANSWER.fits):
            advice = f"which is neither true nor false. {_IF_MISSING}"
            return self._checked(name, None, f"try_cast({_CELL} AS BOOLEAN)", advice)
        return self._number(name, values)

    def _present(self, values: Sequence[str]) -> list[str]:
        return [value for value in dict.fromkeys(values) if not self._missing.fits(value)]

    def _search(self, name: str, pattern: Pattern | None) -> list[str]:
        """Some values from anywhere in the column. Scans until it has them."""
        column = sql.name(name)
        wanted = pattern.test(column) if pattern else f"NOT {self._missing.test(column)}"
        with translated():
            rows = self._frame.where(wanted).selectExpr(column).limit(100).collect()
        return [row[0] for row in rows]

    def _checked(self, name: str, quick: str | None, thorough: str, advice: str) -> str:
        """`quick` on the column; else null if missing; else `thorough` on _CELL; else refuse."""
        column = sql.name(name)
        absent = f"{_CELL} IS NULL OR {self._missing.test(_CELL)}"
        careful = f"IF({absent}, NULL, coalesce({thorough}, {_refusal(name, _CELL, advice)}))"
        # Spark generates no code for a zip_with. Inline, a few columns of this would make a method
        # too large for the JVM to compile, and the whole scan would take twice as long.
        careful = f"zip_with(array({column}), array(0), ({_CELL}, unused) -> {careful})[0]"
        if quick is None:
            return careful
        if markers := self._source.missing_values:
            # The user's marker may be a valid number or date, such as -999.
            quick = f"IF({missing(markers).test(column)}, NULL, {quick})"
        return f"coalesce({quick}, {careful})"

    def _number(self, name: str, values: Sequence[str]) -> str:
        mark, sure = self._mark(values)
        if mark == "comma":
            log.info("Column %r is read with a decimal comma; --decimal overrides that.", name)
        spelling = numbers.spelling(mark, numbers.currency_of(values), grouped=sure)
        if any("\ufffd" in value for value in values):
            advice = self._undecodable
        elif not _mostly(values, numbers.is_number):
            advice = f"which is not a number. For a category, give --categorical. {_IF_MISSING}"
        elif sure:
            advice = f"which is not a number with a decimal {mark} (see --decimal). {_IF_MISSING}"
        else:
            advice = (
                "which is not a number, or is one whose decimal mark the file leaves open: "
                f"then give --decimal point or --decimal comma. {_IF_MISSING}"
            )
        thorough = f"IF({spelling.test(_CELL)}, {numbers.thorough(_CELL, mark)}, NULL)"
        return self._checked(name, numbers.quick(sql.name(name), mark, values), thorough, advice)

    def _mark(self, values: Sequence[str]) -> tuple[Mark | None, bool]:
        """The column's decimal mark, and whether it is sure enough to read thousands by."""
        if mark := self._source.decimal or numbers.proven_mark(values):
            return mark, True
        if len(self._marks_in_file) == 1:
            return next(iter(self._marks_in_file)), True
        # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
        return None if self._marks_in_file or self._separator == ";" else "point", False

    @cached_property
    def _marks_in_file(self) -> set[Mark]:
        proofs = ((numbers.proven_mark(set(values)), values) for values in self._samples.values())
        return {
            m for m, values in proofs if m and _mostly(self._present(values), numbers.is_number)
        }

    def _is_date(self, values: Sequence[str]) -> bool:
        return self._has_format(values) or _mostly(values, dates.is_date)

    def _has_format(self, values: Sequence[str]) -> bool:
        given = self._source.date_format
        return given is not None and _mostly(values, dates.shape(given).fits)

    def _date(self, name: str, values: Sequence[str]) -> str:
        column, given = sql.name(name), self._source.date_format
        if given and self._has_format(values):
            value = f"IF({dates.shape(given).test(_CELL)}, {dates.formatted(_CELL, given)}, NULL)"
            advice = f"which is not a date in the --date-format {given}. {_IF_MISSING}"
            return self._checked(name, None, value, advice)
        if spelling := dates.spelling_of(values, lambda proof: self._search(name, proof)):
            value = f"IF({spelling.pattern.test(_CELL)}, {spelling.thorough(_CELL)}, NULL)"
            advice = (
                f"which is not a date like {spelling.example} (see --date-format). {_IF_MISSING}"
            )
            return self._checked(name, spelling.quick(column), value, advice)
        advice = (
            "a date that can be read in more than one way. Give --date-format, such as "
            "d/M/yyyy or M/d/yy."
        )
        return self._checked(name, None, "CAST(NULL AS DATE)", advice)


def _mostly(values: Sequence[str], test: Callable[[str], bool]) -> bool:
    """Whether two in three pass: a stray word is then an error, not a change of type."""
    judged = values[:200]
    return 3 * sum(map(test, judged)) >= 2 * len(judged) > 0


def _refusal(name: str, value: str, advice: str) -> str:
    return sql.refusal(f"Column {name!r} holds '", value, f"', {advice}")
