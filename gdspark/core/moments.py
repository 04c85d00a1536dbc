"""The moments: all that squared loss needs to know about a set of rows."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gdspark.core.design import Floats, Mask

EPS = float(np.finfo(float).eps)
# A variance counts as 0 unless it is this many times its own rounding error.
MARGIN = 64.0


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted means and centred cross-products of k columns: the slots, then the label.

    The mean is `origin + offset`, kept apart so that merging loses nothing when the columns are
    far from 0. `scatter` is Σw(v − mean)(v − mean)ᵀ, or only its diagonal for a wide design.
    `magnitude` is the size of the squares that were summed, which bounds the rounding error.
    Every array may have one more leading axis, for a stack of groups.
    """

    count: Floats
    weight: Floats
    weight_squares: Floats
    origin: Floats
    offset: Floats
    magnitude: Floats
    scatter: Floats

    @classmethod
    def from_sums(cls, origin: Floats, sums: Mapping[str, Any]) -> Self:
        """From `formulas.products` of the columns less `origin`."""
        count, weight, squares, first, second = (
            np.asarray(sums[key], float)
            for key in ("count", "weight", "weight_squares", "first", "second")
        )
        full = second.ndim > first.ndim
        offset = _share(first, weight[..., None])
        magnitude = second.diagonal(0, -2, -1).copy() if full else second
        scatter = second - _outer(first, offset, full)
        return cls(count, weight, squares, origin, offset, magnitude, scatter)

    def __add__(self, other: Self) -> Self:
        """The moments of both sets of rows (Chan, Golub and LeVeque's update)."""
        weight = self.weight + other.weight
        empty = (self.weight == 0)[..., None]
        origin = np.where(empty, other.origin, self.origin)
        offset = np.where(empty, other.offset, self.offset)
        gap = (other.origin - origin) + (other.offset - offset)
        move = gap * _share(other.weight, weight)[..., None]
        pull = gap * self.weight[..., None]
        scatter = _outer(pull, move, self.full)
        scatter += self.scatter
        scatter += other.scatter
        return type(self)(
            self.count + other.count,
            weight,
            self.weight_squares + other.weight_squares,
            origin,
            offset + move,
            self.magnitude + other.magnitude + pull * move,
            scatter,
        )

    def __getitem__(self, groups: Any) -> Self:
        return type(self)(*(np.asarray(array[groups]) for array in self.arrays))

    @property
    def arrays(self) -> list[Floats]:
        return [getattr(self, f.name) for f in fields(self)]

    @property
    def full(self) -> bool:
        return self.scatter.ndim > self.origin.ndim

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def variance(self) -> Floats:
        """The population variance, as summed: rounding may leave a constant column a little."""
        squares = self.scatter.diagonal(0, -2, -1) if self.full else self.scatter
        return np.maximum(_share(squares, self.weight[..., None]), 0)

    @property
    def summing_error(self) -> Floats:
        """About how far the rounding of the sums can have moved each variance."""
        # Rounding errors add like a random walk, over at most one partition's rows.
        growth = np.clip(np.sqrt(self.count) / 4, 4, 256)
        return EPS * _share(growth, self.weight)[..., None] * self.magnitude

    @property
    def value_error(self) -> Floats:
        """The variance that rounding each value to a double can have added to its column."""
        return (8 * EPS) ** 2 * (self.mean**2 + self.variance)

    @property
    def constant(self) -> Mask:
        return self.variance <= MARGIN * (self.summing_error + self.value_error)

    @property
    def deviation(self) -> Floats:
        """The population standard deviation, exactly 0 for a constant column."""
        return np.where(self.constant, 0, np.sqrt(self.variance))

    def covariance(self, centred: bool) -> Floats:
        """The mean cross-products, about the mean or about 0."""
        matrix = _share(self.scatter, self.weight[..., None, None])
        return matrix if centred else matrix + _outer(self.mean, self.mean, True)

    def spread(self, centred: bool) -> Floats:
        """Each column's mean square, about the mean or about 0."""
        return self.deviation**2 if centred else self.deviation**2 + self.mean**2

    def spread_error(self, centred: bool) -> Floats:
        """About how far rounding can have moved each `spread`."""
        error = self.summing_error + self.value_error
        return error if centred else error + 4 * EPS * self.mean**2

    def resolution(self, coefficients: Floats, centred: bool) -> Floats:
        """The least mean of r² that these moments can tell from 0, at these coefficients.

        They give it as a difference of squares as large as the label's, and it is lost in the
        rounding of those. A constant label leaves nothing to subtract, so it has 0.
        """
        error = self.spread_error(centred)
        passed_on = (error[..., :-1] * coefficients**2).sum(-1)
        varies = self.spread(centred)[..., -1] > 0
        return np.asarray(MARGIN * (passed_on + error[..., -1]) * varies)

    def taking(self, columns: NDArray[np.intp]) -> Self:
        """These columns, in this order. Column −1 is a new one that is 0 in every row."""
        known = columns >= 0
        vectors = (a[..., columns] * known for a in (self.origin, self.offset, self.magnitude))
        if self.full:
            scatter = self.scatter[..., columns[:, None], columns] * np.outer(known, known)
        else:
            scatter = self.scatter[..., columns] * known
        return type(self)(self.count, self.weight, self.weight_squares, *vectors, scatter)  # type: ignore[call-arg]

    def packed(self) -> Floats:
        """Full moments as one vector each: the fields in order, then scatter's upper triangle."""
        totals = np.stack(self.arrays[:3], -1)
        return np.concatenate([totals, *self.arrays[3:6], triangle(self.scatter)], -1)

    @classmethod
    def unpacked(cls, packed: Floats, k: int) -> Self:
        origin, offset, magnitude, upper = np.split(packed[..., 3:], [k, 2 * k, 3 * k], -1)
        count, weight, squares = (np.asarray(packed[..., i]) for i in range(3))
        return cls(count, weight, squares, origin, offset, magnitude, symmetric(upper, k))


def triangle(matrix: Floats) -> Floats:
    """The upper triangle, row after row."""
    return matrix[..., _upper(matrix.shape[-1])]


def symmetric(upper: Floats, k: int) -> Floats:
    """The k × k matrix of which `upper` is the `triangle`."""
    matrix, places = np.empty((*upper.shape[:-1], k, k)), _upper(k)
    matrix[..., places] = matrix.swapaxes(-1, -2)[..., places] = upper
    return matrix


def _upper(k: int) -> Mask:
    return ~np.tri(k, k, -1, bool)


def _outer(a: Floats, b: Floats, full: bool) -> Floats:
    return a[..., :, None] * b[..., None, :] if full else a * b


def _share(part: Floats, whole: Floats) -> Floats:
    """part / whole, where a whole of 0 stands for no rows."""
    return part / np.where(whole == 0, 1, whole)
