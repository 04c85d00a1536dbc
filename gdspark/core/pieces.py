"""Moments over only the levels that a group has, for categories of many levels.

The size of moments is the square of their width, and a level that no row has adds only zeros.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdspark.core.blocks import Block, Indices
from gdspark.core.design import Design, Floats
from gdspark.core.moments import Moments
from gdspark.core.settings import Settings
from gdspark.core.stacks import GroupFits, fit_stack

# Up to this many levels in all, handling many groups at once is quicker than narrowing each.
FEW_LEVELS = 100


def has_many_levels(design: Design) -> bool:
    return sum(f.width for f in design.features if f.levels is not None) > FEW_LEVELS


@dataclass(frozen=True, eq=False)
class Piece:
    """Column i of `moments` is slot `slots[i]` of the design, and the label is last. Any other
    slot is 0 in every row.
    """

    slots: Indices
    moments: Moments

    @classmethod
    def of_rows(cls, block: Block) -> Self:
        used = np.zeros(len(block.lag), bool)
        for slots in (block.slots, *block.codes):
            used[slots] = True
        place = used.cumsum() - 1
        codes = tuple(place[codes] for codes in block.codes)
        narrow = replace(block, slots=place[block.slots], lag=block.lag[used], codes=codes)
        return cls(np.flatnonzero(used), narrow.moments())

    @classmethod
    def unpacked(cls, slots: Indices, packed: Floats) -> Self:
        """Leaves out each slot that is 0 in every row."""
        moments = Moments.unpacked(packed, len(slots))
        used = (moments.mean != 0) | (moments.magnitude != 0)
        used[-1] = True
        return cls(slots[used], moments if used.all() else moments.taking(np.flatnonzero(used)))

    def over(self, slots: Indices) -> Moments:
        """The moments of these slots. −1 is a further column of zeros."""
        if np.array_equal(slots, self.slots):
            return self.moments
        place = np.full(self.slots[-1] + 2, -1)
        place[self.slots] = np.arange(len(self.slots))
        return self.moments.taking(place[slots])


def pooled(pieces: Sequence[Piece]) -> Piece:
    """The moments of all their rows: `Moments.__add__`, for many at once."""
    if len(pieces) == 1:
        return pieces[0]
    slots = np.unique(np.concatenate([piece.slots for piece in pieces]))
    origins, offsets = np.zeros((2, len(pieces), len(slots)))
    magnitude, scatter = np.zeros(len(slots)), np.zeros((len(slots), len(slots)))
    for i, piece in enumerate(pieces):
        places, own = slots.searchsorted(piece.slots), piece.moments
        origins[i, places], offsets[i, places] = own.origin, own.offset
        magnitude[places] += own.magnitude
        scatter[np.ix_(places, places)] += own.scatter
    counts, weights, squares = np.array([piece.moments.arrays[:3] for piece in pieces]).T
    origin = origins[weights.argmax()]
    gaps = (origins - origin) + offsets
    offset = weights @ gaps / (weights.sum() or 1)
    gaps = (gaps - offset) * np.sqrt(weights)[:, None]
    between = gaps.T @ gaps
    count, weight, weight_squares = (np.asarray(a.sum()) for a in (counts, weights, squares))
    magnitude, scatter = magnitude + between.diagonal(), scatter + between
    return Piece(slots, Moments(count, weight, weight_squares, origin, offset, magnitude, scatter))


def fit_pieces(pieces: Sequence[Piece], design: Design, settings: Settings) -> GroupFits:
    """`fit_stack`, on a design with only as many levels as any one of these groups has."""
    narrow, slots = _narrowed(pieces, design)
    each = [piece.over(own).arrays for piece, own in zip(pieces, slots, strict=True)]
    fits = fit_stack(Moments(*map(np.stack, zip(*each, strict=True))), narrow, settings)
    groups, columns = (slots[:, :-1] >= 0).nonzero()

    def widened(values: Floats) -> Floats:
        result = np.full((len(pieces), 1 + design.width), np.nan)
        result[:, 0] = values[:, 0]
        result[groups, 1 + slots[groups, columns]] = values[groups, 1 + columns]
        return result

    theta, estimates, errors = map(widened, (fits.theta, fits.estimates, fits.errors))
    return replace(fits, theta=theta, estimates=estimates, errors=errors)


def _narrowed(pieces: Sequence[Piece], design: Design) -> tuple[Design, Indices]:
    """That design, and for each group the slot that each of its columns stands for, or −1."""
    features, columns = [], []
    for feature, span in design.spans:
        if feature.levels is None:
            features.append(feature)
            columns.append(np.tile(np.arange(span.start, span.stop), (len(pieces), 1)))
            continue
        levels = [np.intersect1d(p.slots, np.arange(span.start, span.stop)) for p in pieces]
        most = max(1, *map(len, levels))
        features.append(replace(feature, levels=feature.levels[:most]))
        padded = [np.pad(own, (0, most - len(own)), constant_values=-1) for own in levels]
        columns.append(np.stack(padded))
    label = np.full((len(pieces), 1), design.width)
    return replace(design, features=tuple(features)), np.hstack([*columns, label])
