"""Finding a value among a category's levels, however the rows to score spell or type it.

One set of tables serves both Spark and pandas. They are keyed by `conversion.level_text`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

from gdspark.core import levels, sql
from gdspark.core.design import NUMBERS, TIMES, ColumnType, Feature
from gdspark.core.notation import Mark, Text
from gdspark.data.text.patterns import PADDING, one_of
from gdspark.errors import InputError

Key = TypeVar("Key", bound=Hashable)
_ISO_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TOO_LONG_FOR_A_DOUBLE = re.compile("[0-9]{16,}")
AS_TEXT = "Read it as text: dtype=str in pandas, no inferSchema in Spark, or CSV for a command."
TRIMMED = "A CSV cell is trimmed: score a typed file such as Parquet, or trim them and train again."


@dataclass(frozen=True)
class Lookup:
    """A value is the level of its own name, or else the first that a table has for it."""

    feature: Feature
    by_spelling: Mapping[str, str]
    by_fold: Mapping[str, str] = field(default_factory=dict)
    by_value: Mapping[float, str] = field(default_factory=dict)
    # The arguments of `levels.number_pattern`, for the values that `by_value` is asked about.
    number: tuple[Mark | None, bool] = ("point", True)
    # Why a value that is no level is an error here, and not just unseen.
    objection: str | None = None
    # Each cell of a CSV file that could be either of two levels, with those as a message has them.
    ambiguous: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, feature: Feature, found: ColumnType, written: Text | None = None) -> Self:
        """For a trained `feature` in a column of type `found`, whose text is as `written`."""
        text = feature.notation if isinstance(feature.notation, Text) else Text()
        names, spellings = feature.levels or (), feature.level_by_spelling
        forms = {
            unicodedata.normalize(f, s): v for f in ("NFC", "NFD") for s, v in spellings.items()
        }
        known = set(names)
        by_spelling = {s: v for s, v in (forms | spellings).items() if s not in known}

        alike: dict[str, str] = {}
        if written and not feature.notation:
            trimmed, alike = _once_trimmed(names)
            by_spelling |= trimmed

        by_fold: dict[str, str] = {}
        truths = all(name.lower() in levels.TRUTHS for name in names)
        if text.similar == "merge" or (truths and found == "string"):
            by_fold = {levels.folded(s): level for s, level in (forms | spellings).items()}
        elif found == "boolean":
            by_fold = _table(feature, found, lambda s: _truth(levels.folded(s)))

        by_value: dict[float, str] = {}
        number: tuple[Mark | None, bool] = ("point", True)
        if found in NUMBERS:
            by_value = _table(feature, found, lambda s: _value_once_typed(s, text.decimal))
        elif found == "string":
            number = ((written or text).decimal, feature.type in NUMBERS)
            values = {levels.value_of(s, text.decimal): level for s, level in spellings.items()}
            numeric = None not in values and len(values) == len(names)
            if numeric or feature.type in NUMBERS or text.similar == "merge":
                by_value = {value: level for value, level in values.items() if value is not None}
        objection = None if _can_be_unseen(feature, found, by_value) else _mistyped(feature, found)
        return cls(feature, by_spelling, by_fold, by_value, number, objection, alike)

    @staticmethod
    def suits(feature: Feature, found: ColumnType) -> bool:
        """Whether a column of this type can tell each of the levels from the others."""
        decimal = feature.notation.decimal if isinstance(feature.notation, Text) else "point"
        keys = {
            _truth(level.lower()) if found == "boolean" else _value_once_typed(level, decimal)
            for level in feature.levels or ()
        }
        return None not in keys and len(keys) == feature.width

    def as_sql(self, text: str) -> str:
        """The level. A value that is none stays as it is, so that only a missing one is null."""
        if not self.ambiguous:
            return self._level(text)
        either = looked_up(self.ambiguous, text)
        start = f"Column {self.feature.name!r} holds a value that could be the model's level "
        refusal = sql.refusal(start, either, f". {TRIMMED}")
        return f"IF({either} IS NULL, {self._level(text)}, {refusal})"

    def _level(self, text: str) -> str:
        tries = []
        if self.by_spelling:
            tries.append(looked_up(self.by_spelling, text))
        if self.by_value:
            tries.append(looked_up(self.by_value, number_in(text, *self.number)))
        if self.by_fold:
            tries.append(looked_up(self.by_fold, folded(text)))
        if not (tries or self.objection):
            return text
        unseen = text
        if self.objection:
            unseen = sql.refusal(f"Column {self.feature.name!r} holds ", text, self.objection)
        settled = f"{text} IS NULL OR {one_of(text, self.feature.levels or ())}"
        return f"IF({settled}, {text}, coalesce({', '.join([*tries, unseen])}))"

    def find(self, text: str) -> str:
        """`as_sql` for one value."""
        if text in (self.feature.levels or ()):
            return text
        value = levels.value_of(text, *self.number)
        tries = (
            self.by_spelling.get(text),
            None if value is None else self.by_value.get(value),
            self.by_fold.get(levels.folded(text)),
        )
        level = next((level for level in tries if level is not None), None)
        if level is None and self.objection:
            raise InputError(f"Column {self.feature.name!r} holds {text}{self.objection}")
        return text if level is None else level


def looked_up(table: Mapping[str, str] | Mapping[float, str], key: str) -> str:
    pairs = (
        f"{sql.text(k) if isinstance(k, str) else sql.number(k)}, {sql.text(level)}"
        for k, level in table.items()
    )
    return f"try_element_at(map({', '.join(pairs)}), {key})"


def number_in(text: str, decimal: Mark | None, zeros: bool = False) -> str:
    """`levels.value_of`, in SQL."""
    pattern = sql.text(levels.number_pattern(decimal, zeros).pattern)
    return f"IF({text} RLIKE {pattern}, try_cast(replace({text}, ',', '.') AS DOUBLE) + 0D, NULL)"


def folded(text: str) -> str:
    """`levels.folded`, in SQL."""
    spaced = f"regexp_replace(lower({text}), {sql.text(levels.SPACES)}, ' ')"
    return f"regexp_replace({spaced}, {sql.text(levels.TRAILING_MARKS)}, '')"


def _once_trimmed(names: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The level of each trimmed name, and apart from those the names that two levels share."""
    by_cell = defaultdict(list)
    for name in names:
        by_cell[name.strip(PADDING)].append(name)
    return (
        {cell: found[0] for cell, found in by_cell.items() if found != [cell]},
        {cell: f"{found[0]!r} or {found[1]!r}" for cell, found in by_cell.items() if found[1:]},
    )


def _truth(text: str) -> str | None:
    return text if text in levels.TRUTHS else None


def _value_once_typed(spelling: str, decimal: Mark | None) -> float | None:
    """The number that another reader makes of this spelling."""
    value = levels.value_of(spelling, "point", zeros=True)
    return levels.value_of(spelling, decimal, zeros=True) if value is None else value


def _table(feature: Feature, found: ColumnType, key: Callable[[str], Key | None]) -> dict[Key, str]:
    table: dict[Key, str] = {}
    for spelling, level in feature.level_by_spelling.items():
        if (typed := key(spelling)) is not None and table.setdefault(typed, level) != level:
            raise InputError(
                f"Column {feature.name!r} has type {found}, which cannot tell the model's level "
                f"{table[typed]!r} from {level!r}. {AS_TEXT}"
            )
    return table


def _can_be_unseen(feature: Feature, found: ColumnType, by_value: Mapping[float, str]) -> bool:
    """False where typing the column has lost the spelling that the levels have."""
    names = feature.levels or ()
    if found == "string" or (found in NUMBERS and feature.type in NUMBERS):
        return True
    if found in NUMBERS:
        if any(map(_TOO_LONG_FOR_A_DOUBLE.fullmatch, names)):
            return found == "integer"
        return bool(by_value)
    if found in TIMES:
        return found == "date" and any(map(_ISO_DATE.fullmatch, names))
    return any(_truth(name.lower()) for name in names)


def _mistyped(feature: Feature, found: ColumnType) -> str:
    example = next(iter(feature.levels or ()), "")
    return f", of type {found}, but the model's levels are like {example!r}. {AS_TEXT}"
