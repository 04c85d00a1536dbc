"""When descent stops, and what the stop is called."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdspark.core.design import Floats
from gdspark.core.objective import Point
from gdspark.core.result import StopReason
from gdspark.core.rules import Move

Stop = Callable[[Move], StopReason | None]
# A small drop is convergence if no more than this share of the intercept-only cost is left.
NEAR = 1e-3
# A coefficient has settled within this share of its own size, about 3%.
SETTLED = math.sqrt(NEAR)
# One near 0 has settled if its error, taken alone, would cost no more than this many tolerances.
TOLERANCES = 1000


def never(move: Move) -> None:
    """For a tolerance of 0, and for a rate that is known to diverge."""


@dataclass(frozen=True)
class OnDrop:
    """Stop when J falls by less than the tolerance. `unit` is the intercept-only cost.

    J can be all but flat along a mix of correlated columns, so the coefficients are judged too.
    Where moments show the minimum, `slopes` gives the standardised coefficients, and how far
    each is from there.
    """

    tolerance: float
    unit: float
    gain: Callable[[Point], float]
    rounding: Callable[[Point], float]
    slopes: Callable[[Point], tuple[Floats, Floats]] | None = None

    def __call__(self, move: Move) -> StopReason | None:
        rounding = self.rounding(move.point)
        small = max(self.tolerance, rounding)
        if not -rounding <= move.drop <= small:
            return None
        near = self.gain(move.point) <= max(small, NEAR * self.unit)
        if near and self._settled(move.point, rounding):
            return "converged"
        return "stalled" if move.pace <= small else None

    def _settled(self, point: Point, rounding: float) -> bool:
        if self.slopes is None:
            return True
        sizes, distances = np.abs(self.slopes(point))
        harmless = max(min(TOLERANCES * self.tolerance, NEAR * self.unit), TOLERANCES * rounding)
        return bool(((distances <= SETTLED * sizes) | (distances**2 / 2 <= harmless)).all())


@dataclass
class OnGain:
    """Stop when the drop that the next step would bring is negligible, without taking its pass.

    Ill-conditioned columns may never get there: their gradient is rounding noise first. So a gain
    that is already `small` and has stopped shrinking is convergence too.
    """

    gain: Callable[[Point], float]
    negligible: Callable[[Point], float]
    small: Callable[[Point], float]
    least: float = math.inf

    def __call__(self, move: Move) -> StopReason | None:
        gain, before = self.gain(move.point), self.least
        self.least = min(gain, before)
        if gain <= self.negligible(move.point):
            return "converged"
        stuck = gain > before / 2 and abs(move.drop) <= self.small(move.point)
        return "converged" if stuck else None
