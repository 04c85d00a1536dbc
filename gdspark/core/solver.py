"""From settings to a method: which scaling, update rule and stop the loop is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gdspark.core import inference
from gdspark.core.collapse import Collapse, is_vanishing
from gdspark.core.descent import Descent, Progress, descend
from gdspark.core.design import Floats, Mask
from gdspark.core.formulas import Total
from gdspark.core.huber import Huber, least_scale
from gdspark.core.moments import Moments
from gdspark.core.objective import Frame, Objective, Penalty, Point
from gdspark.core.result import History
from gdspark.core.rules import AdaptiveSteps, FixedSteps, stable_rate
from gdspark.core.scaling import Diagonal, Whitened
from gdspark.core.settings import Settings
from gdspark.core.stopping import OnDrop, OnGain, Stop, never
from gdspark.core.whitening import Whitening

DIVERGING_ITERATIONS = 20
# Newton's step that has not converged by now never will, and each try is a pass.
NEWTON_ITERATIONS = 50
# A 95% interval that is off centre by this many standard errors still covers 94%.
OFF_CENTRE = 0.25


@dataclass(frozen=True, eq=False)
class Solution:
    """`theta` is in the user's units. `optimal` is whether plain least squares was reached,
    so nearly that what is left is small beside each standard error.
    """

    theta: Floats
    aliased: Mask
    history: History
    optimal: bool
    mean_square: float
    mean_absolute: float | None
    scale: float | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """One fit. `whitening` is None for a wide design; `total` is None to use the moments alone.

    `excluded` slots are held at 0. `pilot` may give passes over a sample, to start Huber loss from.
    """

    moments: Moments
    whitening: Whitening | None
    total: Total | None
    settings: Settings
    penalty: Penalty
    excluded: Mask
    pilot: Callable[[], Total | None] | None = None

    def solve(self, initial: Floats | None = None, progress: Progress | None = None) -> Solution:
        theta = self.frame.from_user(
            np.zeros(len(self.excluded) + 1) if initial is None else initial
        )
        if self.settings.loss == "huber":
            return self._huber(theta, initial is None, progress)
        start = (self._from_moments or self._objective)(theta)
        if self.settings.automatic and not self._whitened:
            return self._adaptive(start, progress)
        return self._fixed(start, progress)

    @cached_property
    def scaling_name(self) -> str:
        if self.settings.scaling != "auto":
            return self.settings.scaling
        if self.settings.learning_rate is not None:
            return "none"
        return "whiten" if self.settings.automatic and self.whitening else "standardize"

    @cached_property
    def frame(self) -> Frame:
        frame = Frame.of(self.moments, self.settings.intercept, self.scaling_name != "none")
        return frame.about_zero_label() if self.settings.loss == "huber" else frame

    def curvature(self, start: Point | None = None) -> float:
        """λ in the coordinates of the descent. A wide design needs `start`, and passes."""
        if not isinstance(self._scaling, Diagonal):
            return 1.0
        if self._whitened:
            return self._scaling.curvature_of(self._whitened.hessian)
        assert start is not None
        return self._scaling.curvature_from(self._objective, start)

    def _adaptive(self, start: Point, progress: Progress | None) -> Solution:
        moves = AdaptiveSteps(self._scaling, self.penalty)(self._objective, start)
        stop = self._on_drop(start, 1e-12)
        descent = descend(start, moves, stop, self.settings.max_iterations, progress)
        if descent.end.mean_absolute is None:
            descent = replace(descent, end=self._objective(descent.end.theta))
        return self._solution(descent)

    def _fixed(self, start: Point, progress: Progress | None) -> Solution:
        settings, curvature = self.settings, self.curvature(start)
        momentum = settings.momentum or 0.0
        limit = stable_rate(curvature, momentum, settings.nesterov)
        rate = settings.learning_rate or 1 / (curvature or 1.0)
        rule = FixedSteps(self._scaling, self.penalty, rate, momentum, settings.nesterov)
        newton = self.scaling_name == "whiten" and rate == 1 and not momentum
        stop, budget = self._on_drop(start, 1e-13), settings.max_iterations
        if rate >= limit:
            stop, budget = never, min(budget, DIVERGING_ITERATIONS)
        elif newton and settings.tolerance is None:
            unit, budget = self.unit_cost(start), min(budget, NEWTON_ITERATIONS)
            stop = OnGain(
                self._gain,
                lambda p: max(1e-14 * p.cost, 1e-24 * unit, self.frame.rounding(p.theta)),
                lambda p: 1e-9 * unit,
            )
        descent = descend(start, rule(self._objective, start), stop, budget, progress)
        if rate >= limit:
            descent = replace(descent, stop_reason="diverged")
        landed = newton and descent.stop_reason == "converged"
        solution = self._solution(self._polished(descent) if landed else descent, landed)
        if settings.automatic and descent.stop_reason != "converged":
            return solution
        history = replace(solution.history, learning_rate=rate, stable_rate=limit)
        return replace(solution, history=history)

    def _polished(self, descent: Descent) -> Descent:
        """Take the last gradient's step too. It only removes rounding error, so needs no pass."""
        end = descent.end
        theta = end.theta + self._scaling.step(end.theta, end.gradient, 1.0)
        square = end.mean_square - (0 if self.penalty else 2 * self._gain(end))
        end = replace(end, theta=theta, mean_square=max(square, 0))
        return replace(descent, end=end, path=[*descent.path[:-1], theta])

    def _huber(self, theta: Floats, cold: bool, progress: Progress | None) -> Solution:
        square = 2 * self.unit_cost()
        if self._from_moments and self._whitened:
            # Least squares is free, and a far better start than 0.
            if cold:
                theta = theta - self._whitened.direction(self._from_moments(theta).gradient)
            square = self._from_moments(theta).mean_square

        least = partial(least_scale, self.frame)
        theta = np.append(theta, math.log(max(math.sqrt(square), least(theta))))
        rule = AdaptiveSteps(self._scaling, self.penalty)

        def run(total: Total, share: float | None, budget: int, watch: Progress | None) -> Descent:
            """Until the gain is this share of σ, or else by the user's tolerance."""
            huber = Huber(self.frame, total, self.settings.epsilon, self._with_l2_times)
            objective = self.penalty.added_to(huber)
            start = objective(theta)
            stop = (
                self._on_drop(start, 0, rule)
                if share is None
                else OnGain(
                    rule.gain,
                    lambda p: max(share * math.exp(p.theta[-1]), least(p.theta)),
                    lambda p: max(1e-12 * math.exp(p.theta[-1]), least(p.theta)),
                )
            )
            moves = rule(objective, start)
            if total is self.total and self.settings.tolerance != 0:
                moves = Collapse(huber, rule, self.excluded).watching(start, moves)
            return descend(start, moves, stop, budget, watch)

        # Most iterations go to finding σ and the inliers, which a sample shows as well.
        if cold and self.pilot and (sample := self.pilot()):
            trial = run(sample, 1e-4, 20, None)
            # A σ on its way to 0 would leave the full passes no room to move θ.
            if trial.stop_reason == "converged" and not is_vanishing(self.frame, trial.end):
                theta = trial.end.theta
        assert self.total is not None
        share = 1e-10 if self.settings.tolerance is None else None
        descent = run(self.total, share, self.settings.max_iterations, progress)
        return replace(self._solution(descent), scale=math.exp(descent.end.theta[-1]))

    def _with_l2_times(self, factor: float) -> Diagonal | Whitened:
        if not self.penalty:
            return self._scaling
        return replace(self, penalty=Penalty(self.penalty.l1, self.penalty.l2 * factor))._scaling

    def _on_drop(self, start: Point, share: float, huber: AdaptiveSteps | None = None) -> Stop:
        """The user's tolerance, or else this share of the intercept-only cost."""
        if self.settings.tolerance == 0:
            return never
        unit = 0.0 if huber else self.unit_cost(start)
        return OnDrop(
            self.settings.tolerance or share * unit,
            unit,
            huber.gain if huber else self._gain,
            lambda p: 1e-13 * math.exp(p.theta[-1]) if huber else self.frame.rounding(p.theta),
            self._slopes if self._whitened and not huber else None,
        )

    def _slopes(self, point: Point) -> tuple[Floats, Floats]:
        """The standardised coefficients, and the step from each to the minimum."""
        assert self._whitened and self.whitening
        step = self._whitened.step(point.theta, point.gradient, 1.0)[1:]
        if self.penalty.l1.any() and self.whitening.aliased.any():
            # A lasso may share an effect among collinear columns in many equally good ways.
            step = self.whitening.folded(step)
        spread = np.sqrt(self.moments.spread(self.settings.intercept)[:-1])
        return point.theta[1:] * spread, step * spread

    def unit_cost(self, start: Point | None = None) -> float:
        """The intercept-only cost. A constant label has none, so its size stands in."""
        spread = self.moments.spread(True)[-1] or self.moments.spread(False)[-1]
        return float(spread / 2 or (start.cost if start else 0.0))

    def _solution(self, descent: Descent, landed: bool = False) -> Solution:
        """`landed` is whether Newton's steps have ended on the minimum."""
        end, reason = descent.end, descent.stop_reason
        least_squares = reason != "diverged" and not (end.precondition or self.penalty)
        optimal = least_squares and (landed or self._centres_intervals(end))
        path = tuple(tuple(self.frame.to_user(theta).tolist()) for theta in descent.path)
        history = History(tuple(descent.costs), path, reason)
        theta = self.frame.to_user(self._folded(end.theta[: len(self.excluded) + 1]))
        return Solution(theta, self._aliased, history, optimal, end.mean_square, end.mean_absolute)

    def _centres_intervals(self, end: Point) -> bool:
        """Whether each coefficient's distance to the minimum is small beside its standard error."""
        if not (self._whitened and self.whitening):
            return False
        if self._gain(end) <= self.frame.rounding(end.theta):
            return True
        minimum = end.theta - self._whitened.direction(end.gradient)
        distances = np.abs(self.frame.to_user(minimum) - self.frame.to_user(end.theta))
        errors = inference.classical_errors(
            self.moments, self.whitening, self.settings.intercept, end.mean_square
        )
        return bool((distances <= OFF_CENTRE * errors).all())

    def _folded(self, theta: Floats) -> Floats:
        """The same predictions, with the aliased slots' share moved to the earlier ones."""
        change = -theta[1:] * self._aliased
        if self.whitening and change.any():
            change -= self.whitening.folded(change)
        return theta + np.append(-self.frame.lag[:-1] @ change, change)

    @cached_property
    def _aliased(self) -> Mask:
        # A penalty shares the effect out among collinear columns.
        if self.whitening and not self.penalty:
            return self.whitening.aliased
        return np.asarray(self.excluded | (self.moments.spread(self.settings.intercept)[:-1] == 0))

    @cached_property
    def _whitened(self) -> Whitened | None:
        return Whitened(self.frame, self.whitening, self.penalty) if self.whitening else None

    @cached_property
    def _scaling(self) -> Diagonal | Whitened:
        if self.scaling_name == "none":
            return Diagonal.unscaled(self.frame, self.penalty, self.excluded)
        if self.scaling_name == "whiten" and self._whitened:
            return self._whitened
        return self._standardised(ridge=self.settings.learning_rate is None)

    def _standardised(self, ridge: bool) -> Diagonal:
        return Diagonal.standardised(self.frame, self.penalty, self.excluded, ridge)

    def _gain(self, point: Point) -> float:
        return (self._whitened or self._standardised(ridge=True)).gain(point)

    @cached_property
    def _from_moments(self) -> Objective | None:
        if self.whitening is None:
            return None
        return self.penalty.added_to(self.frame.from_moments(self.whitening))

    @cached_property
    def _objective(self) -> Objective:
        if self.total:
            return self.penalty.added_to(self.frame.from_rows(self.total))
        assert self._from_moments is not None
        return self._from_moments
