"""Update rules. Each yields the next point and the drop in J, for as long as it is asked."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gdspark.core.design import Floats
from gdspark.core.objective import Objective, Penalty, Point
from gdspark.core.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Move:
    """`pace` is the drop per iteration that the rate allows here, momentum's turns aside.

    `final` is for a point that is known to be the minimum.
    """

    point: Point
    drop: float
    pace: float
    final: bool = False


def stable_rate(curvature: float, momentum: float, nesterov: bool) -> float:
    """The rate above which `fixed_steps` diverges, where the Hessian's largest eigenvalue is λ."""
    return 2 * (1 + momentum) / (curvature or 1.0) / (1 + 2 * momentum * nesterov)


@dataclass(frozen=True, eq=False)
class FixedSteps:
    """v ← β·v − α·g, θ ← θ + v, for squared loss. One evaluation an iteration.

    Nesterov takes g at θ + β·v. The gradient is affine in θ, so that is exactly
    g + β·(g − the previous g), and the pass at θ also gives J there.
    """

    scaling: Scaling
    penalty: Penalty
    rate: float
    momentum: float = 0.0
    nesterov: bool = False

    def __call__(self, objective: Objective, point: Point) -> Iterator[Move]:
        beta = self.momentum
        velocity, previous = np.zeros_like(point.theta), point.gradient
        while True:
            ahead, gradient = point.theta + beta * velocity, point.gradient
            if self.nesterov:
                gradient = gradient + beta * (gradient - previous)
            step = self.scaling.step(ahead, gradient, self.rate)
            velocity = beta * velocity + step
            after = objective(ahead + step)
            drop = self.penalty.drop(point, after.theta, after.gradient)
            pace = self.penalty.drop(point, point.theta + step, point.gradient) / (1 - beta)
            previous, point = point.gradient, after
            yield Move(after, drop, abs(pace))


@dataclass(frozen=True, eq=False)
class AdaptiveSteps:
    """L-BFGS: each step mixes the scaled gradient with recent steps, by the curvature they met.

    A step that fails to lower J is halved, which costs a further pass. With l1, a step stays in
    one orthant and stops at 0 (Andrew and Gao's OWL-QN).
    """

    scaling: Scaling
    penalty: Penalty
    # Recent steps, each with the change in gradient. They carry over to the next call.
    pairs: deque[tuple[Floats, Floats]] = field(default_factory=lambda: deque(maxlen=10))

    def __call__(self, objective: Objective, point: Point) -> Iterator[Move]:
        pairs = self.pairs
        while True:
            after = self._search(objective, point)
            if after is None and pairs:
                pairs.clear()
                continue
            after = after or point
            moved, bent = after.theta - point.theta, after.gradient - point.gradient
            # Curvature that was met at a much different Huber scale no longer holds.
            if point.precondition and abs(moved[-1]) > 0.2:
                pairs.clear()
            elif moved @ bent > 0:
                pairs.append((moved, bent))
            drop = self._drop(point, after)
            point = after
            yield Move(point, drop, drop)

    def gain(self, point: Point) -> float:
        """What is left to gain under Huber loss, if J were quadratic from here."""
        return float(point.gradient @ self.direction(point, point.gradient)) / 2

    def _drop(self, before: Point, after: Point) -> float:
        if not before.precondition:
            return self.penalty.drop(before, after.theta, after.gradient)
        if abs(before.cost - after.cost) > 1e-10 * before.cost:
            return before.cost - after.cost
        # Huge outliers can bury the drop in J's rounding, but they never touch the gradient.
        return -float((before.gradient + after.gradient) @ (after.theta - before.theta)) / 2

    def _scaled(self, point: Point, gradient: Floats) -> Floats:
        return (point.precondition or self.scaling.direction)(gradient)

    def _search(self, objective: Objective, point: Point) -> Point | None:
        theta, slope = point.theta, point.gradient
        l1 = np.pad(self.penalty.l1, (1, len(theta) - 1 - len(self.penalty.l1)))
        if sparse := l1.any():
            slope = slope + np.where(theta == 0, -slope.clip(-l1, l1), l1 * np.sign(theta))
        step = -self.direction(point, slope)
        if point.precondition:
            step /= max(1, abs(step[-1]) / 5)
        if sparse:
            step[(l1 > 0) & (theta == 0) & (step * slope >= 0)] = 0
        for _ in range(30):
            goal = theta + step
            if sparse:
                goal[(l1 > 0) & (goal * theta < 0)] = 0
            after = objective(goal)
            if not (sparse or point.precondition):
                return self._lowest_on_line(point, after)
            promised = min(float(slope @ (goal - theta)), 0)
            if (drop := self._drop(point, after)) >= -1e-4 * promised:
                return after
            # The minimum of the parabola through what is now known, kept within reason.
            share = -promised / (2 * (-drop - promised))
            step *= min(share, 0.5) if share > 0.01 else 0.01
        return None

    def _lowest_on_line(self, point: Point, trial: Point) -> Point:
        """Squared loss is a parabola along any line, so one trial gives its lowest point and the
        gradient there. L-BFGS is then the method of conjugate gradients.
        """
        moved, bent = trial.theta - point.theta, trial.gradient - point.gradient
        if not moved @ bent > 0:
            return point
        share = -(point.gradient @ moved) / (moved @ bent)
        theta, gradient = point.theta + share * moved, point.gradient + share * bent
        gained = self.penalty.drop(trial, theta, gradient)
        cost = max(trial.cost - gained, 0)
        square = max(2 * cost - float(self.penalty.l2 @ theta[1:] ** 2), 0)
        absolute = trial.mean_absolute if gained <= 1e-12 * cost else None
        return Point(theta, cost, gradient, square, absolute)

    def direction(self, point: Point, slope: Floats) -> Floats:
        """Nocedal's two-loop recursion."""
        pairs, shares = self.pairs, []
        for moved, bent in reversed(pairs):
            shares.append(moved @ slope / (moved @ bent))
            slope = slope - shares[-1] * bent
        direction = self._scaled(point, slope)
        if pairs and not point.precondition:
            moved, bent = pairs[-1]
            direction *= (moved @ bent) / (bent @ self._scaled(point, bent))
        for (moved, bent), share in zip(pairs, reversed(shares), strict=True):
            direction += (share - bent @ direction / (moved @ bent)) * moved
        return direction
