"""A typed CSV column beside a quoted literal, as in `zip >= '5'` or `version = '1.10'`.

The quotes suggest text and the column a number. Where the two readings agree, as they do for
`year >= '2020'`, there is nothing to choose. A row on which they differ is refused.
"""

import re
from dataclasses import dataclass
from typing import Self

from gdspark.app.expressions import STRING, Span
from gdspark.core import levels, sql
from gdspark.core.notation import Dates, Notation, Numbers
from gdspark.data.text import cells
from gdspark.data.text.numbers import pattern, thorough
from gdspark.errors import SettingsError

_LITERAL = re.compile(STRING)
_ONE = rf"(?:{STRING})"
_OPERATOR = r"(?:<=>|<>|[=!]?=|(?P<order>[<>]=?))"
_AFTER = re.compile(
    rf"""\s*(?: {_OPERATOR} \s* {_ONE}
    | (?:NOT\s+)? IN \s* \( \s* {_ONE} (?:\s*,\s*{_ONE})* \s* \)
    | (?:NOT\s+)? (?P<range>BETWEEN) \s* {_ONE} \s* AND \s* {_ONE} )""",
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE = re.compile(rf"(?<![\w']){_ONE}\s*{_OPERATOR}\s*$")
_CASE, _WHEN = re.compile(r"\bCASE\s*$", re.I), re.compile(rf"\bWHEN\s*({_ONE})\s*THEN", re.I)
_ARITHMETIC = tuple("+-*/%|&^")
_ISO_TIME = re.compile(r"\d{4}(?:-\d\d?(?:-\d\d?(?:[ T].*)?)?)?")


@dataclass(frozen=True)
class Comparison:
    """`ordered` is whether it asks for more than equality."""

    literals: tuple[str, ...]
    ordered: bool

    @classmethod
    def at(cls, expression: str, span: Span) -> Self | None:
        """Of the name at `span`, if it is compared as it is with quoted literals."""
        before, after = expression[: span[0]], expression[span[1] :]
        if before.rstrip().endswith(_ARITHMETIC) or after.lstrip().startswith(_ARITHMETIC):
            return None
        if found := _AFTER.match(after) or _BEFORE.search(before):
            written = _LITERAL.findall(found[0])
            ordered = any(found.groupdict().values())
        elif _CASE.search(before) and _WHEN.match(after.lstrip()):
            written, ordered = _WHEN.findall(after), False
        else:
            return None
        return cls(tuple(literal[1:-1].strip() for literal in written), ordered)

    def operand(self, name: str, notation: Notation, cell: str) -> str | None:
        """SQL over `cell` to stand for the column; None where its typed value is meant."""
        if isinstance(notation, Numbers):
            values = {text: levels.value_of(text, zeros=True) for text in self.literals}
            numbers = {text: value for text, value in values.items() if value is not None}
            if len(numbers) == len(values):
                # An amount of money, or a percentage, is no code.
                return None if notation.unit else self._checked(name, notation, cell, numbers)
            example = "a plain number with no quotes"
        elif isinstance(notation, Dates) and not all(map(_ISO_TIME.fullmatch, self.literals)):
            example = "a date like '2024-01-31'"
        else:
            return None
        if self.ordered:
            raise SettingsError(f"Compare {name!r} with {example}, or write string({name}).")
        return cell

    def _checked(self, name: str, notation: Numbers, cell: str, numbers: dict[str, float]) -> str:
        number = f"IF({pattern(notation).test(cell)}, {thorough(cell, notation)}, NULL)"
        doubts = [f"({number} IS NULL AND {cell} IS NOT NULL)"] if self.ordered else []
        doubts += [
            f"({number} {operator} {sql.number(value)}) != ({cell} {operator} {sql.text(text)})"
            for text, value in numbers.items()
            for operator in ("<>" if self.ordered else "=")
        ]
        refusal = cells.refusal(
            name,
            cell,
            "which compares with the quoted value in one way as a number and in another as "
            f"text. Take the quotes away for the number, or write string({name}) for the text.",
        )
        return f"IF({sql.joined('OR', doubts)}, {refusal}, {cell})"
