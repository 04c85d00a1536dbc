"""Many groups at once: summing, merging and fitting stacks of moments."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdspark.core import inference
from gdspark.core.blocks import Block, Indices
from gdspark.core.design import Design, Floats, Mask
from gdspark.core.formulas import products
from gdspark.core.moments import Moments
from gdspark.core.objective import Penalty
from gdspark.core.settings import Settings
from gdspark.core.solver import Problem
from gdspark.core.whitening import UNUSABLE, Whitening, whiten

# Stacks are cut to about this many matrix entries, which bounds a worker's memory.
STACK_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class _GroupedRows:
    """`formulas.Summable`, with each sum kept apart by group. `columns` is slots × rows."""

    columns: Floats
    weight: Floats
    groups: Indices
    size: int

    def count(self) -> Any:
        return np.bincount(self.groups, minlength=self.size)

    def sum(self, values: Floats) -> Any:
        return np.bincount(self.groups, values, self.size).astype(float, copy=False)

    def sum_along(self, values: Floats) -> Floats:
        return np.stack([self.sum(values * column) for column in self.columns], -1)

    def sum_across(self, values: Floats) -> Floats:
        k, weighted = len(self.columns), self.columns * values
        result = np.empty((self.size, k, k))
        for i, j in combinations_with_replacement(range(k), 2):
            result[:, i, j] = result[:, j, i] = self.sum(weighted[i] * self.columns[j])
        return result


def stack_size(k: int) -> int:
    return max(STACK_ENTRIES // k**2, 1)


def added(a: Floats, b: Floats, k: int) -> Floats:
    """The sum of two stacks of packed moments."""
    return (Moments.unpacked(a, k) + Moments.unpacked(b, k)).packed()


def blocks_by(block: Block, groups: Indices, size: int) -> Iterator[Block]:
    """The rows of each of groups 0 to size − 1."""
    order = np.argsort(groups, kind="stable")
    return map(block.where, np.split(order, np.bincount(groups, minlength=size).cumsum()[:-1]))


def moments_by(block: Block, groups: Indices, size: int) -> Iterator[tuple[slice, Floats]]:
    """Packed moments for groups 0 to size − 1, a bounded stack at a time."""
    k = len(block.lag)
    step = stack_size(k)
    for start in range(0, size, step):
        span = slice(start, min(start + step, size))
        part, own, count = block, groups, span.stop - start
        if count < size:
            inside = (start <= groups) & (groups < span.stop)
            part, own = block.where(inside), groups[inside] - start
        # A matrix product per group has a fixed cost; a sum per pair of columns has one per row.
        if count * 50_000 < len(own) * (k * k - 20):
            yield span, np.stack([rows.moments().packed() for rows in blocks_by(part, own, count)])
        else:
            rows = _GroupedRows(np.ascontiguousarray(part.matrix().T), part.weight, own, count)
            origin = (
                rows.sum_along(rows.weight) / np.maximum(rows.sum(rows.weight), 1e-300)[:, None]
            )
            np.subtract(rows.columns, origin.T.take(own, 1), out=rows.columns)
            yield span, Moments.from_sums(origin, products(rows)).packed()


def merged_runs(packed: Floats, starts: Mask, k: int) -> Floats:
    """One row of packed moments for each run of rows. `starts` marks where each run begins."""
    packed = packed.copy()
    while not starts.all():
        places = np.arange(len(starts))
        even = (places - np.maximum.accumulate(places * starts)) % 2 == 0
        right = np.flatnonzero(~even)
        packed[right - 1] = added(packed[right - 1], packed[right], k)
        packed, starts = packed[even], starts[even]
    return packed


@dataclass(frozen=True, eq=False)
class GroupFits:
    """A row a group. NaN is a figure that the group does not have.

    `theta` is for scoring: 0 for an aliased slot or a baseline. `estimates` has NaN there.
    """

    status: NDArray[np.object_]
    theta: Floats
    estimates: Floats
    errors: Floats
    r2: Floats
    mean_square: Floats
    count: Floats
    weight: Floats


def fit_stack(moments: Moments, design: Design, settings: Settings) -> GroupFits:
    """As `training.train` would fit each group from its moments. Nothing here raises."""
    intercept, mean = settings.intercept, moments.mean
    held = design.held(mean[:, :-1], intercept)
    whitening = whiten(moments, intercept, held)
    penalised = bool(settings.l1 or settings.l2)
    status = np.full(len(mean), "ok", object)
    if not penalised:
        status[~(whitening.doubt <= UNUSABLE)] = "ill_conditioned"
        varying = ~held & (moments.spread(intercept)[:, :-1] > 0)
        status[moments.count < intercept + varying.sum(-1)] = "too_few_rows"
    status[moments.count < 1 + intercept] = "too_few_rows"
    status[~np.isfinite(moments.magnitude).all(-1)] = "not_finite"
    status[moments.count == 0] = "no_rows"
    # Default descent reaches the minimum in its first step, which all groups can take at once.
    slopes, aliased = whitening.solution, whitening.aliased
    level = (mean[:, -1] - (mean[:, :-1] * slopes).sum(-1)) * intercept
    theta, square = np.column_stack([level, slopes]), whitening.mean_square(slopes)
    inferable = np.full(len(mean), not penalised)
    if penalised or not settings.automatic:
        for g in np.flatnonzero(status == "ok"):
            one = Whitening(whitening.root[g], whitening.transform[g], whitening.doubt[g])
            penalty = Penalty.standardised(moments[g], settings.l1, settings.l2)
            solution = Problem(moments[g], one, None, settings, penalty, held[g]).solve()
            theta[g], aliased[g], square[g] = solution.theta, solution.aliased, solution.mean_square
            inferable[g] &= solution.optimal
            reason = solution.history.stop_reason
            if reason == "diverged" or (reason != "converged" and settings.tolerance != 0):
                status[g] = reason
    fitted = status == "ok"
    theta[~fitted], square[~fitted] = np.nan, np.nan
    r2 = inference.r_squared(moments, intercept, square)
    square[~inference.shown_by_moments(moments, intercept, theta, aliased, square)] = np.nan
    theta[:, 1:][~design.present(mean[:, :-1])] = np.nan
    unknown = np.column_stack([~fitted, aliased | ~fitted[:, None]])
    errors = inference.classical_errors(moments, whitening, intercept, square)
    return GroupFits(
        status,
        theta,
        np.where(unknown, np.nan, theta),
        np.where(unknown | ~inferable[:, None], np.nan, errors),
        r2,
        square,
        moments.count,
        moments.weight,
    )
