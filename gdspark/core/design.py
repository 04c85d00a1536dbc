"""Which columns a model uses, and the terms that they become."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import accumulate, compress, pairwise
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from gdspark.core import levels, notation
from gdspark.core.notation import Notation, Text
from gdspark.errors import InputError

INTERCEPT = "(intercept)"
MAX_DENSE_TERMS = 4096
MAX_SPARSE_TERMS = 2**20
MAX_LEVELS = 1000

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
ColumnType = Literal[
    "integer", "number", "boolean", "string", "date", "timestamp", "timestamp_ntz",
    "time_string", "array", "vector",
]  # fmt: skip
TIMES = ("date", "timestamp", "timestamp_ntz", "time_string")
NUMBERS = ("integer", "number")


@dataclass(frozen=True)
class Feature:
    """A column as it was in training. A category has `levels`; an array or vector has `size`."""

    name: str
    type: ColumnType = "number"
    levels: tuple[str, ...] | None = None
    size: int | None = None
    # For a timestamp, the zone of the session, in which pandas gets its times with no zone.
    zone: str | None = None
    # How its text was read, if it came from CSV.
    notation: Notation | None = None
    # Of its definition, if it was derived, and of what else that or a filter depends on.
    fingerprint: str | None = None
    # Each spelling that was seen, with its level, unless that is the level's only one and its name.
    spellings: tuple[tuple[str, str], ...] = ()

    @property
    def width(self) -> int:
        if self.levels is not None:
            return len(self.levels)
        return 1 if self.size is None else self.size

    @property
    def slot_names(self) -> list[str]:
        if self.levels is not None:
            return [f"{self.name}[{level}]" for level in self.levels]
        if self.size is not None:
            return [f"{self.name}[{i}]" for i in range(self.size)]
        return [self.name]

    @property
    def level_by_spelling(self) -> dict[str, str]:
        respelled = {level for _, level in self.spellings}
        plain = {level: level for level in self.levels or () if level not in respelled}
        return plain | dict(self.spellings)

    def with_levels(self, spellings: Collection[str]) -> Self:
        """This category with the levels that these spellings make, in the order of their type."""
        if not isinstance(self.notation, Text):
            return replace(self, levels=levels.ordered(spellings, self.type in NUMBERS))
        names = levels.named(self.name, spellings, self.notation)
        respelled = {level for spelling, level in names.items() if spelling != level}
        return replace(
            self,
            levels=levels.ordered(set(names.values()), by_value=True),
            spellings=tuple(sorted(pair for pair in names.items() if pair[1] in respelled)),
        )

    def keeping(self, slots: Mask) -> Self:
        """This column without the levels whose slots are False."""
        if self.levels is None:
            return self
        kept = tuple(compress(self.levels, slots))
        spellings = tuple(pair for pair in self.spellings if pair[1] in kept)
        return replace(self, levels=kept, spellings=spellings)

    def joined(self, other: "Feature") -> Self:
        """This column as one fit on the rows of both would have found it."""
        if self == other:
            return self
        if self.levels is None and (self.type in TIMES) != (other.type in TIMES):
            raise InputError(
                f"Column {self.name!r} has type {self.type} in some of these moments and "
                f"{other.type} in others. Convert it, and make them again."
            )
        if self.fingerprint and other.fingerprint and self.fingerprint != other.fingerprint:
            raise InputError(
                f"These moments derived or filtered column {self.name!r} in different ways. "
                "Make them again, with the same --derive and in the same time zone."
            )
        both = replace(
            self,
            notation=notation.joined(self.name, self.notation, other.notation),
            fingerprint=self.fingerprint or other.fingerprint,
        )
        if self.levels is None:
            return both
        ours, theirs = self.level_by_spelling, other.level_by_spelling
        if both.notation != self.notation or not theirs.keys() <= ours.keys():
            both = both.with_levels({*ours, *theirs})
        for part in (self, other) if both.spellings else ():
            both._check_keeps_apart(part)
        return both

    def slots_in(self, other: "Feature") -> list[int]:
        """Where `other` has each of these slots, or −1. Joining may rename a level, so levels are
        matched by their spellings.
        """
        if self.levels is None:
            return list(range(self.width))
        places = {level: i for i, level in enumerate(other.levels or ())}
        if self.spellings or other.spellings:
            ours, theirs = self.level_by_spelling, other.level_by_spelling
            places = {ours[s]: places[theirs[s]] for s in ours.keys() & theirs.keys()}
        return [places.get(level, -1) for level in self.levels]

    def _check_keeps_apart(self, part: "Feature") -> None:
        slots: dict[int, str] = {}
        for level, slot in zip(part.levels or (), part.slots_in(self), strict=True):
            if slots.setdefault(slot, level) != level:
                raise InputError(
                    f"Some of these moments have {slots[slot]!r} and {level!r} as two levels of "
                    f"{self.name!r}, and the others as one. Make them all again, or give "
                    "--similar-levels keep."
                )


@dataclass(frozen=True)
class Design:
    """The columns of a model.

    Every level of a category has a *slot*, so that moments merge whichever level comes first.
    A baseline's slot is held at 0 and is not a *term*. Throughout `core`, θ is the intercept
    (0 if there is none) followed by one number per slot.
    """

    label: str
    features: tuple[Feature, ...]
    weight: str | None = None
    # The other columns that were read: the label, the weight, keys, and inputs of derived ones.
    others: tuple[Feature, ...] = ()

    def other(self, name: str) -> Feature | None:
        return next((column for column in self.others if column.name == name), None)

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def wide(self) -> bool:
        """Whether there are too many terms for a cross-product matrix."""
        return self.width - sum(f.levels is not None for f in self.features) > MAX_DENSE_TERMS

    @property
    def spans(self) -> list[tuple[Feature, slice]]:
        """Each feature with its slots."""
        edges = pairwise(accumulate((f.width for f in self.features), initial=0))
        return [(f, slice(*edge)) for f, edge in zip(self.features, edges, strict=True)]

    @property
    def slot_names(self) -> list[str]:
        return [name for feature in self.features for name in feature.slot_names]

    @property
    def columns(self) -> list[str]:
        """Every column that a fit reads: the features, the label, then the weight if any."""
        weight = [self.weight] if self.weight else []
        return [*(feature.name for feature in self.features), self.label, *weight]

    def baselines(self, present: Mask, intercept: bool) -> Mask:
        """The first present level of each category; `present` may be stacked, one row a group.

        As in R, without an intercept the first category keeps all of its levels.
        """
        mask = np.zeros_like(present)
        categories = [span for f, span in self.spans if f.levels is not None]
        for span in categories if intercept else categories[1:]:
            mask[..., span] = present[..., span] & (present[..., span].cumsum(-1) == 1)
        return mask

    def present(self, mean: Floats) -> Mask:
        """False for each level that no used row has, given the slots' means."""
        mask = np.ones(mean.shape, bool)
        for feature, span in self.spans:
            if feature.levels is not None:
                mask[..., span] = mean[..., span] > 0
        return mask

    def held(self, mean: Floats, intercept: bool) -> Mask:
        """The slots that are no terms: baselines, and levels that no used row has."""
        present = self.present(mean)
        return self.baselines(present, intercept) | ~present

    def keeping(self, slots: Mask) -> Self:
        """This design without the levels whose slots are False."""
        return replace(self, features=tuple(f.keeping(slots[span]) for f, span in self.spans))

    def joined(self, other: "Design") -> Self:
        """This design with the levels of both. Columns that differ in meaning are refused."""
        if self._outline != other._outline:
            raise InputError(
                f"These moments were made from different columns: {self._outline} "
                f"against {other._outline}. Make them again with the same ones."
            )
        features = tuple(a.joined(b) for a, b in zip(self.features, other.features, strict=True))
        others = {column.name: column for column in self.others}
        for column in other.others:
            others[column.name] = others.get(column.name, column).joined(column)
        return replace(self, features=features, others=tuple(others.values()))

    def slots_in(self, other: "Design") -> NDArray[np.intp]:
        """Where `other` has each of these slots, or −1, and then where it has the label.

        One of the two designs was joined from the other and more.
        """
        places = [
            span.start + place if place >= 0 else -1
            for ours, (theirs, span) in zip(self.features, other.spans, strict=True)
            for place in ours.slots_in(theirs)
        ]
        return np.array([*places, other.width])

    @property
    def _outline(self) -> str:
        def describe(f: Feature) -> str:
            if f.levels is not None:
                return f"category {f.name!r}"
            return repr(f.name) if f.size is None else f"{f.name!r} of size {f.size}"

        weight = f", weighted by {self.weight!r}" if self.weight else ""
        return f"{self.label!r} on {', '.join(map(describe, self.features))}{weight}"

    def terms(self, intercept: bool) -> dict[str, int]:
        """Each term's name, with its place in θ."""
        baselines = self.baselines(np.ones(self.width, bool), intercept)
        slots = {name: i + 1 for i, name in enumerate(self.slot_names) if not baselines[i]}
        return {INTERCEPT: 0, **slots} if intercept else slots
