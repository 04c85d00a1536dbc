"""Huber loss, with its scale σ fitted jointly. θ ends with log σ."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdspark.core.design import Floats
from gdspark.core.formulas import HuberLoss, Sums, Total
from gdspark.core.objective import Frame, Point
from gdspark.core.scaling import Scaling


def least_scale(frame: Frame, theta: Floats) -> float:
    """The rounding error of an inlier's residual. Outliers have no say in it."""
    return 100 * math.sqrt(frame.rounding(theta, label=False)) or 1e-100


@dataclass(frozen=True, eq=False)
class Huber:
    """An objective, at one pass a call. `scaling(k)` is the fit's, with l2 counted k times.

    With `scale_held`, no step changes σ.
    """

    frame: Frame
    total: Total
    epsilon: float
    scaling: Callable[[float], Scaling]
    scale_held: bool = False

    def __call__(self, theta: Floats) -> Point:
        scale = math.exp(theta[-1])
        formula = HuberLoss(theta[:-1], self.epsilon * scale)
        means = self.frame.means(self.total(formula, self.frame.centre))
        by_scale = (scale - means["clipped_squared"] / scale) / 2
        cost = by_scale + means["clipped_by_residual"] / scale
        gradient = np.append(self.frame.gradient(means) / scale, by_scale)
        square, absolute = float(means["squared"]), float(means["absolute"])
        precondition = self._inverse_hessian(means, scale, by_scale)
        return Point(theta, float(cost), gradient, square, absolute, precondition)

    def _inverse_hessian(
        self, means: Sums, scale: float, by_scale: float
    ) -> Callable[[Floats], Floats]:
        """Only inliers curve J. If they are spread like all rows, the whitening serves for them."""
        inliers = max(means["inliers"], 0.3)
        # If the same rows stayed inliers, σ would be best where they bring the mean of the clipped
        # squares to σ² (Huber's proposal 2). That leap is far longer than Newton's when σ is off.
        room = max(1 - self.epsilon**2 * (1 - means["inliers"]), 0.2)
        leap = math.log(max(1 - 2 * by_scale / scale / room, 1e-4)) / 2
        scale_reach = -leap / by_scale if abs(leap) > 1e-9 else 1 / (scale * room)
        if self.scale_held:
            scale_reach = 0.0
        reach = scale / inliers
        scaling = self.scaling(reach)
        return lambda g: np.append(reach * scaling.direction(g[:-1]), scale_reach * g[-1])
