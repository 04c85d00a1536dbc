"""Where the user's SQL takes a CSV column of numbers as text, as `left(zip, 1)` does.

As text, the double would be 9012.0 or 5.2000023E7, so such a use is given the cell itself.
Spark's analysis of the expression tells the uses apart. Nothing here runs a job.
"""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from gdspark.app.expressions import Derived, mentioned, mentions
from gdspark.core import sql
from gdspark.errors import SettingsError

# One use at a time gets this name, by which it is found in the plan.
_PROBE, _RESULT = "gdspark_probe", "gdspark_result"
_USE = rf"{_PROBE}#\d+"
_CAST = re.compile(rf"cast\({_USE} as string\)")
_LITERAL = r"cast\(((?:(?!cast\(|#\d).)*?) as double\)"
_DOUBLE = re.compile(r" *[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|Infinity|NaN|null) *")
_EQUALITY = re.compile(
    rf"\({_USE} (?:=|<=>) {_LITERAL}|{_LITERAL} (?:=|<=>) {_USE}\)"
    rf"|{_USE}(?: as double\))? IN \(.*?double\)\)"
)
# The use itself, or a choice among values of which it is one.
_PASSED_ON = re.compile(
    rf"{_USE}$|(?:coalesce|nvl|ifnull|nullif)\((?:[^()]*, )?{_USE}[,)]"
    rf"|(?:if |CASE ).*(?:\)|THEN|ELSE|else) {_USE}(?: else| WHEN| ELSE| END|$)"
)


def text_name(column: str) -> str:
    """The name under which a column's cells stand beside its numbers."""
    return f"{column} as text"


@dataclass
class TextUses:
    """`frame` has the typed columns, of which `numbers` were made from text."""

    frame: DataFrame
    numbers: Collection[str]
    # Derived columns that hand on such a number as it is.
    copies: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        texts = (f"'' AS {sql.name(text_name(name))}" for name in self.numbers)
        self.frame = self.frame.selectExpr("*", *texts)

    def derived(self, column: Derived) -> str:
        """`rewritten`, after which later expressions may name the column."""
        result = self.rewritten(column.sql)
        if any(_PASSED_ON.match(plan) for _, _, plan in self._uses(result)):
            self.copies.append(column.name)
        self.frame = self.frame.selectExpr("*", f"{result}\nAS {sql.name(column.name)}")
        self.frame.columns  # noqa: B018 - Spark Connect analyses a plan only when asked.
        return result

    def rewritten(self, expression: str) -> str:
        """`expression`, with `text_name` for each use of a number as text."""
        changes: dict[tuple[int, int], str] = {}
        for name, span, plan in self._uses(expression):
            if name in self.numbers and (_CAST.search(plan) or _equals_word(plan)):
                changes[span] = sql.name(text_name(name))
            elif any(map(_PASSED_ON.match, _cast_to_text(plan))):
                raise SettingsError(
                    f"{expression!r} takes {name!r} as text after it has become a number, such as "
                    "10001.0. Put string(...) around the input's column where it is first named."
                )
        return _replaced(expression, changes)

    def _uses(self, expression: str) -> Iterator[tuple[str, tuple[int, int], str]]:
        """Each use of a number: its column, its place, and the analysed expression."""
        for name, span in mentions(expression, [*self.numbers, *self.copies]):
            others = map(sql.name, mentioned(expression, self.frame.columns))
            probed = _replaced(expression, {span: _PROBE})
            frame = self.frame.selectExpr(*others, f"{sql.name(name)} AS {_PROBE}")
            yield name, span, _analysed(frame, probed)


def _analysed(frame: DataFrame, expression: str) -> str:
    """With its implicit casts. Empty if it is invalid, as when the probe replaced a keyword."""
    try:
        # Selecting a constant keeps the optimiser from evaluating any of the expression.
        unused = frame.selectExpr(f"{expression}\nAS {_RESULT}").selectExpr("1")
        with redirect_stdout(io.StringIO()) as printed:
            unused.explain(extended=True)
    except AnalysisException:
        return ""
    plan = printed.getvalue().partition("== Analyzed Logical Plan ==")[2]
    found = re.search(rf"\+- Project \[(.*?) AS {_RESULT}#", plan, re.DOTALL)
    return found[1] if found else ""


def _equals_word(plan: str) -> bool:
    """Whether the use is tested for equality with a literal such as 'A1' or '63%'."""
    tests = (test[0] for test in _EQUALITY.finditer(plan))
    literals = (literal for test in tests for literal in re.findall(_LITERAL, test))
    return not all(map(_DOUBLE.fullmatch, literals))


def _cast_to_text(plan: str) -> Iterator[str]:
    """What each cast to string is applied to."""
    opened = []
    for bracket in re.finditer("[()]", plan):
        if bracket[0] == "(":
            opened.append(bracket.end())
        elif opened and (inside := plan[opened.pop() : bracket.start()]).endswith(" as string"):
            yield inside.removesuffix(" as string")


def _replaced(expression: str, changes: Mapping[tuple[int, int], str]) -> str:
    for (start, end), text in sorted(changes.items(), reverse=True):
        expression = f"{expression[:start]}{text}{expression[end:]}"
    return expression
