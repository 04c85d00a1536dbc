"""What each pass sums, written once for SQL aggregates and for NumPy blocks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gdspark.core.design import Floats

# One number per row: a NumPy vector, or a SQL expression. Both have + − * and abs().
PerRow = Any
Sums = dict[str, Any]


class Summable(Protocol):
    """The usable rows of a table. v is a row's slots and label, less the pass's centre."""

    @property
    def weight(self) -> PerRow: ...

    def count(self) -> Any:
        """The number of rows."""

    def sum(self, values: PerRow) -> Any:
        """Σ values."""

    def sum_along(self, values: PerRow) -> Any:
        """Σ values · v, a vector."""

    def sum_across(self, values: PerRow) -> Any:
        """Σ values · v vᵀ, a matrix (its diagonal, for a wide design). No value is negative."""


class Rows(Summable, Protocol):
    """Rows that can also be scored."""

    def dot(self, coefficients: Floats, constant: float) -> PerRow:
        """v · coefficients + constant."""

    def clip(self, values: PerRow, limit: float) -> PerRow:
        """The values, brought into [−limit, limit]."""

    def within(self, values: PerRow, limit: float) -> PerRow:
        """1 where |value| ≤ limit, else 0."""

    def transformed(self, matrix: Floats) -> "Rows":
        """The same rows with v · matrix in place of v."""


Formula = Callable[[Rows], Sums]
# One pass: the formula's sums over all rows, about the given centre.
Total = Callable[[Formula, Floats], Sums]


def merged(a: Mapping[str, Any], b: Mapping[str, Any]) -> Sums:
    """The sums of two sets of rows. An empty mapping stands for no rows."""
    return {key: a[key] + b[key] for key in a} if a and b else dict(a or b)


def products(rows: Summable, weight: PerRow = None) -> Sums:
    """The sums that `Moments.from_sums` takes."""
    w = rows.weight if weight is None else weight
    return {
        "count": rows.count(),
        "weight": rows.sum(w),
        "weight_squares": rows.sum(w * w),
        "first": rows.sum_along(w),
        "second": rows.sum_across(w),
    }


def residual(rows: Rows, theta: Floats, factor: float = 1.0) -> PerRow:
    """r = h(x) − y, times a factor."""
    return rows.dot(factor * np.append(theta[1:], -1.0), factor * float(theta[0]))


def _error_sums(rows: Rows, r: PerRow, slope: PerRow) -> Sums:
    """`slope` is the derivative of a row's loss by its residual."""
    w = rows.weight
    pull = w * slope
    return {
        "count": rows.count(),
        "pull": rows.sum(pull),
        "pull_along": rows.sum_along(pull),
        "squared": rows.sum(w * r * r),
        "absolute": rows.sum(w * abs(r)),
    }


@dataclass(frozen=True, eq=False)
class SquaredLoss:
    """r² / 2."""

    theta: Floats

    def __call__(self, rows: Rows) -> Sums:
        r = residual(rows, self.theta)
        return _error_sums(rows, r, r)


@dataclass(frozen=True, eq=False)
class HuberLoss:
    """(σ + σ·H(r/σ)) / 2. With c = r clipped to ±εσ, that is σ/2 + c·(2r − c) / 2σ."""

    theta: Floats
    limit: float

    def __call__(self, rows: Rows) -> Sums:
        r = residual(rows, self.theta)
        clipped = rows.clip(r, self.limit)
        w = rows.weight
        return _error_sums(rows, r, clipped) | {
            "weight": rows.sum(w),
            "clipped_squared": rows.sum(w * clipped * clipped),
            "clipped_by_residual": rows.sum(w * clipped * r),
            "inliers": rows.sum(w * rows.within(r, self.limit)),
        }


@dataclass(frozen=True, eq=False)
class InlierProducts:
    """The products of the rows whose residual is within the limit."""

    theta: Floats
    limit: float

    def __call__(self, rows: Rows) -> Sums:
        return products(rows, rows.weight * rows.within(residual(rows, self.theta), self.limit))


@dataclass(frozen=True, eq=False)
class TransformedProducts:
    """The products of v · matrix. Given θ, each row counts (factor·w·r)², for robust errors."""

    matrix: Floats
    theta: Floats | None = None
    factor: float = 1.0

    def __call__(self, rows: Rows) -> Sums:
        if self.theta is None:
            return products(rows.transformed(self.matrix))
        pull = rows.weight * residual(rows, self.theta, self.factor)
        return products(rows.transformed(self.matrix), pull * pull)
