"""Huber loss where most rows fit exactly, as with a mostly constant label.

The best scale σ is then 0. Descent on log σ would near it for ever, a pass a step.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gdspark.core.design import Floats, Mask
from gdspark.core.formulas import InlierProducts
from gdspark.core.huber import Huber, least_scale
from gdspark.core.moments import EPS, MARGIN, Moments
from gdspark.core.objective import Point
from gdspark.core.rules import AdaptiveSteps, Move
from gdspark.core.whitening import whiten

# An ordinary fit has found its σ by the first look. A look takes a few passes.
FIRST_LOOK, LOOK_EVERY = 12, 4
# A look is made if σ has fallen below this share of what it was LOOK_EVERY iterations before.
FALLING = 0.9
# A look narrows its band this many times at most, each time to so many deviations of its rows.
TRIMS, BAND = 10, 2.0
# The trial's σ is this many times the residuals' rounding error.
ABOVE_ROUNDING = 10
# The trial ends when this share of σ is left to gain, or after this many iterations.
TRIAL_GAIN, TRIAL_ITERATIONS = 1e-5, 20


@dataclass(frozen=True, eq=False)
class Collapse:
    huber: Huber
    rule: AdaptiveSteps
    excluded: Mask

    def watching(self, moves: Iterator[Move]) -> Iterator[Move]:
        """`moves`, ending with a leap to σ = 0 if that proves to be the minimum."""
        scales: deque[float] = deque(maxlen=LOOK_EVERY + 1)
        for iteration, move in enumerate(moves, 1):
            yield move
            point = move.point
            scales.append(math.exp(point.theta[-1]))
            due = iteration >= FIRST_LOOK and iteration % LOOK_EVERY == 0
            if not (due and scales[-1] < FALLING * scales[0]):
                continue
            if (exact := self._through_most_rows(point)) is not None:
                if end := self._minimum(point, exact):
                    yield Move(end, point.cost - end.cost, point.cost - end.cost, final=True)
                break
        yield from moves

    def _through_most_rows(self, point: Point) -> Floats | None:
        """A θ that fits enough rows exactly for σ to be 0, by least squares on ever fewer."""
        frame, epsilon = self.huber.frame, self.huber.epsilon
        theta, limit = point.theta[:-1], epsilon * math.exp(point.theta[-1])
        was_exact = False
        for _ in range(TRIMS):
            # Summed about the fitted level, the label's squares do not cancel.
            origin = np.append(np.zeros_like(theta[1:]), theta[0])
            formula = InlierProducts(np.append(0.0, theta[1:]), limit)
            inliers = Moments.from_sums(origin, self.huber.total(formula, frame.centre + origin))
            if epsilon**2 * (1 - inliers.weight / frame.moments.weight) >= 1:
                return None
            slopes, square = self._least_squares(inliers, theta[1:])
            level = inliers.mean[-1] - inliers.mean[:-1] @ slopes
            is_zero = not frame.intercept or abs(level) <= MARGIN * EPS * abs(theta[0])
            theta = np.append(0.0 if is_zero else level, slopes)
            # Rounding can hide a spread the first time, when the level was still far off.
            is_exact = bool(square <= inliers.resolution(slopes, frame.intercept))
            if is_exact and was_exact:
                return theta
            limit, was_exact = limit if is_exact else BAND * math.sqrt(square), is_exact
        return None

    def _least_squares(self, rows: Moments, slopes: Floats) -> tuple[Floats, float]:
        """The best slopes and their mean of r². A wide design can only try slopes of 0."""
        intercept = self.huber.frame.intercept
        spread = float(rows.spread(intercept)[-1])
        if not (spread and rows.full):
            return np.zeros_like(slopes), spread
        whitening = whiten(rows, intercept, self.excluded)
        # A slope about which these rows say nothing stays as it is.
        slopes = whitening.solution + slopes - whitening.folded(slopes)
        return slopes, float(whitening.mean_square(slopes))

    def _minimum(self, point: Point, exact: Floats) -> Point | None:
        """Shrink σ and the distance to `exact` alike, and find the best θ for that σ.

        J is convex. So if it rises with σ there, the best σ is smaller still: 0, near enough.
        """
        theta, scale = point.theta[:-1], math.exp(point.theta[-1])
        tiny = ABOVE_ROUNDING * least_scale(self.huber.frame, exact)
        if tiny >= scale:
            return None
        objective = self.rule.penalty.added_to(replace(self.huber, scale_held=True))
        start = objective(np.append(exact + (theta - exact) * (tiny / scale), math.log(tiny)))
        if start.cost > point.cost:
            return None
        rule = AdaptiveSteps(self.rule.scaling, self.rule.penalty)
        for move in islice(rule(objective, start), TRIAL_ITERATIONS):
            end = move.point
            # The slope of J on the way out from `exact`. If it falls, σ = 0 is no minimum.
            if end.gradient[-1] + end.gradient[:-1] @ (end.theta[:-1] - exact) < 0:
                return None
            if rule.gain(end) <= TRIAL_GAIN * tiny:
                return end if end.gradient[-1] > 0 else None
        return None
