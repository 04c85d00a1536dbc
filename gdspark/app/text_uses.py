"""Where the user's SQL takes a typed CSV column as text, as `left(zip, 1)` does.

As text, a double would be 9012.0 or 5.2000023E7, and a date would have Spark's spelling, so such
a use is given the cell itself. Spark's analysis tells the uses apart. Nothing here runs a job.
"""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from gdspark.app.expressions import Derived, Span, mentioned, mentions
from gdspark.app.quoted import Comparison
from gdspark.core import sql
from gdspark.core.notation import Notation, Numbers
from gdspark.errors import SettingsError

# One use at a time gets this name, by which it is found in the plan.
_PROBE, _RESULT = "gdspark_probe", "gdspark_result"
_USE = rf"{_PROBE}#\d+"
_CAST = re.compile(rf"cast\((?:{_USE} as string|array\([^()]*{_USE}[^()]*\) as array<string>)\)")
_FORMATTED = re.compile(
    rf"(?:(?:format_string|printf)\([^()]*%[-\d$]*s|to_(?:json|csv)\(\w+\()[^()]*{_USE}"
)
# Spark would read a cell such as 1.000 or 20240131 by its own rules, or make it null.
_CELL_RETYPED = re.compile(r" as text#\d+ as (?!binary|string)")
_WORD_AS_NUMBER = re.compile(r"cast\((?![-+\d.E]+ |null |NaN |-?Infinity )[^#()]* as double\)")
# The use itself, or a choice among values of which it is one.
_PASSED_ON = re.compile(
    rf"{_USE}$|(?:coalesce|nvl|ifnull|nullif)\((?:[^()]*, )?{_USE}[,)]"
    rf"|(?:if |CASE ).*(?:\)|THEN|ELSE|else) {_USE}(?: else| WHEN| ELSE| END|$)"
)
_CHOICE_WITH_WORD = re.compile(rf"(?:nvl|ifnull|nullif)\({_USE}, (?![-+\d.E]+\)|null\))[^#()]*\)")


def text_name(column: str) -> str:
    """The name under which a column's cells stand beside its typed values."""
    return f"{column} as text"


@dataclass
class TextUses:
    """`frame` has the typed columns, of which `typed` were made from text."""

    frame: DataFrame
    typed: Mapping[str, Notation]
    # Derived columns that hand on such a number as it is.
    copies: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        texts = (f"'' AS {sql.name(text_name(name))}" for name in self.typed)
        self.frame = self.frame.selectExpr("*", *texts)

    def derived(self, column: Derived) -> str:
        """`rewritten`, after which later expressions may name the column."""
        result = self.rewritten(column.sql)
        uses = self._uses(result, {})
        if any(self._is_number(name) and _PASSED_ON.match(plan) for name, _, plan in uses):
            self.copies.append(column.name)
        self.frame = self.frame.selectExpr("*", f"{result}\nAS {sql.name(column.name)}")
        self.frame.columns  # noqa: B018 - Spark Connect analyses a plan only when asked.
        return result

    def rewritten(self, expression: str) -> str:
        """`expression`, with `text_name` for each use of a typed column as text."""
        changes: dict[Span, str] = {}
        for name, span in mentions(expression, self.typed):
            compared = Comparison.at(expression, span)
            if compared and (operand := compared.operand(name, self.typed[name], _cell(name))):
                changes[span] = operand
        changes |= self._only_valid_as_text(expression, changes)
        for name, span, plan in self._uses(expression, dict(changes)):
            if name in self.typed and _takes_text(plan):
                changes[span] = _cell(name)
            elif self._is_number(name) and _shows_number(plan):
                raise SettingsError(
                    f"{expression!r} takes {name!r} as text after it has become a number, such as "
                    "10001.0. Put string(...) around the input's column where it is first named."
                )
        return _replaced(expression, changes)

    def _is_number(self, name: str) -> bool:
        return name in self.copies or isinstance(self.typed[name], Numbers)

    def _only_valid_as_text(self, expression: str, changes: Mapping[Span, str]) -> dict[Span, str]:
        """The uses, as in `md5(zip)`, for which Spark would refuse the typed value."""

        def valid(more: Mapping[Span, str]) -> bool:
            plan = _analysed(self.frame, _replaced(expression, {**more, **changes}))
            return bool(plan) and not (more and _CELL_RETYPED.search(plan))

        uses = mentions(expression, self.typed)
        cells = {span: _cell(name) for name, span in uses if span not in changes}
        if not cells or valid({}):
            return {}
        for span in list(cells):
            others = {other: cell for other, cell in cells.items() if other != span}
            cells = others if valid(others) else cells
        return cells if valid(cells) else {}

    def _uses(
        self, expression: str, changes: Mapping[Span, str]
    ) -> Iterator[tuple[str, Span, str]]:
        """Each use that is not in `changes`: its column, its place, and the analysed expression."""
        for name, span in mentions(expression, [*self.typed, *self.copies]):
            if span not in changes:
                probed = _replaced(expression, {**changes, span: _PROBE})
                others = map(sql.name, mentioned(probed, self.frame.columns))
                frame = self.frame.selectExpr(*others, f"{sql.name(name)} AS {_PROBE}")
                yield name, span, _analysed(frame, probed)


def _cell(column: str) -> str:
    return sql.name(text_name(column))


def _analysed(frame: DataFrame, expression: str) -> str:
    """With its implicit casts. Empty if it is invalid, as when the probe replaced a keyword."""
    try:
        # Selecting a constant keeps the optimiser from evaluating any of the expression.
        unused = frame.selectExpr(f"{expression}\nAS {_RESULT}").selectExpr("1")
        with redirect_stdout(io.StringIO()) as printed:
            unused.explain(extended=True)
    except (PySparkException, Py4JJavaError):
        return ""
    plan = printed.getvalue().partition("== Analyzed Logical Plan ==")[2]
    found = re.search(rf"\+- Project \[(.*?) AS {_RESULT}#", plan, re.DOTALL)
    return found[1] if found else ""


def _takes_text(plan: str) -> bool:
    """Whether the use is cast to text, or is one choice beside a word such as 'other'."""
    if _CAST.search(plan) or _CHOICE_WITH_WORD.search(plan):
        return True
    return bool(_PASSED_ON.match(plan) and _WORD_AS_NUMBER.search(plan))


def _shows_number(plan: str) -> bool:
    return bool(_FORMATTED.search(plan)) or any(map(_PASSED_ON.match, _cast_to_text(plan)))


def _cast_to_text(plan: str) -> Iterator[str]:
    """What each cast to string is applied to."""
    opened = []
    for bracket in re.finditer("[()]", plan):
        if bracket[0] == "(":
            opened.append(bracket.end())
        elif opened and (inside := plan[opened.pop() : bracket.start()]).endswith(" as string"):
            yield inside.removesuffix(" as string")


def _replaced(expression: str, changes: Mapping[Span, str]) -> str:
    for (start, end), text in sorted(changes.items(), reverse=True):
        expression = f"{expression[:start]}{text}{expression[end:]}"
    return expression
