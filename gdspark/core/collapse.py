"""Huber loss where most rows fit exactly, as with a mostly constant label.

The best scale σ is then 0. Descent on log σ would near it for ever, a pass a step.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from gdspark.core.design import Floats, Mask
from gdspark.core.formulas import InlierProducts
from gdspark.core.huber import Huber, least_scale
from gdspark.core.moments import EPS, MARGIN, Moments
from gdspark.core.objective import Frame, Point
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
TRIAL_GAIN, TRIAL_ITERATIONS = 1e-6, 20
# Within this many times the trial's σ, descent is about to stop for rounding error.
VANISHING = 1e3
# Below this share of its start, a σ that no trial has confirmed may have outrun θ.
OUTRUN = 1e-2
# Each stage of a second descent takes σ to this share.
STAGE, STAGES, STAGE_ITERATIONS = 0.1, 60, 200


@dataclass(frozen=True, eq=False)
class Collapse:
    huber: Huber
    rule: AdaptiveSteps
    excluded: Mask

    def watching(self, start: Point, moves: Iterator[Move]) -> Iterator[Move]:
        """`moves`, ending with a leap to σ = 0 if that is the minimum, or else with stages."""
        scales: deque[float] = deque(maxlen=LOOK_EVERY + 1)
        tried = False
        for iteration, move in enumerate(moves, 1):
            yield move
            point, scale = move.point, _scale(move.point)
            scales.append(scale)
            vanishing = is_vanishing(self.huber.frame, point)
            due = iteration >= FIRST_LOOK and iteration % LOOK_EVERY == 0
            look = not tried and (vanishing or (due and scale < FALLING * scales[0]))
            if look and (exact := self._through_most_rows(point)) is not None:
                tried = True
                if end := self._leap(point, exact):
                    yield _final(point, end)
            if (tried or vanishing) and scale < OUTRUN * _scale(start):
                yield from self._by_stages(start, point)
                return

    def _by_stages(self, start: Point, last: Point) -> Iterator[Move]:
        """From `start` again, finding the best θ for each σ before lowering it.

        Steps are of the size of σ. So if σ outruns the coefficient of a level whose rows are not
        among the exact ones, that coefficient stops short, and J gives little sign of it.
        """
        theta, scale, before = start.theta[:-1], _scale(start), None
        for _ in range(STAGES):
            if (point := self._best_for(scale, theta)) is None:
                return
            if point.gradient[-1] <= 0:
                # The best σ is not 0 after all, and it is within one stage of here.
                objective = self.rule.penalty.added_to(self.huber)
                self.rule.pairs.clear()
                yield from self.rule(objective, objective(point.theta))
            # Once the same rows stay inliers, the best θ is linear in σ.
            best = point.theta[:-1]
            theta = best if before is None else best + STAGE * (best - before)
            scale, before = STAGE * scale, best
            if scale <= self._tiny(theta):
                yield _final(last, point)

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

    def _leap(self, point: Point, exact: Floats) -> Point | None:
        """The best θ for a σ that is all but 0, if J rises with σ there.

        J is convex, so the best σ is then smaller still.
        """
        tiny = self._tiny(exact)
        for end, is_best in islice(self._descent_at(tiny, exact), TRIAL_ITERATIONS):
            # The slope of J on the way out from `exact`. If it falls, that is no minimum.
            slope = end.gradient[-1] + end.gradient[:-1] @ (end.theta[:-1] - exact)
            if slope < 0 or end.cost > point.cost:
                return None
            if is_best:
                return end if end.gradient[-1] > 0 else None
        return None

    def _best_for(self, scale: float, theta: Floats) -> Point | None:
        points = islice(self._descent_at(scale, theta), STAGE_ITERATIONS)
        return next((point for point, is_best in points if is_best), None)

    def _descent_at(self, scale: float, theta: Floats) -> Iterator[tuple[Point, bool]]:
        """Each point of a descent with σ held, and whether it is the best for that σ."""
        objective = self.rule.penalty.added_to(replace(self.huber, scale_held=True))
        rule = AdaptiveSteps(self.rule.scaling, self.rule.penalty)
        start = objective(np.append(theta, math.log(scale)))
        for point in chain([start], (move.point for move in rule(objective, start))):
            yield point, rule.gain(point) <= TRIAL_GAIN * scale

    def _tiny(self, theta: Floats) -> float:
        return ABOVE_ROUNDING * least_scale(self.huber.frame, theta)


def is_vanishing(frame: Frame, point: Point) -> bool:
    return _scale(point) < VANISHING * ABOVE_ROUNDING * least_scale(frame, point.theta)


def _scale(point: Point) -> float:
    return math.exp(point.theta[-1])


def _final(before: Point, end: Point) -> Move:
    return Move(end, before.cost - end.cost, before.cost - end.cost, final=True)
