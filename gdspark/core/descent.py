"""The one descent loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from gdspark.core.design import Floats
from gdspark.core.objective import Point
from gdspark.core.result import StopReason
from gdspark.core.rules import Move
from gdspark.core.stopping import Stop

Progress = Callable[[int, float], None]
# θ is recorded at every iteration for models of up to this many components.
PATH_WIDTH = 12


@dataclass(frozen=True, eq=False)
class Descent:
    end: Point
    costs: list[float]
    path: list[Floats]
    stop_reason: StopReason


def descend(
    start: Point, moves: Iterator[Move], stop: Stop, budget: int, progress: Progress | None
) -> Descent:
    """Follow an update rule until `stop` gives a reason, J overflows or the budget runs out."""
    point, costs, path = start, [start.cost], [start.theta]
    reason: StopReason | None = None
    with np.errstate(over="ignore", invalid="ignore"):
        for move in islice(moves, budget):
            if not np.isfinite(move.point.cost):
                reason = "diverged"
                break
            point = move.point
            costs.append(point.cost)
            if len(point.theta) > PATH_WIDTH:
                path.clear()
            path.append(point.theta)
            if progress:
                progress(len(costs) - 1, point.cost)
            if reason := "converged" if move.final else stop(move):
                break
    return Descent(point, costs, path, reason or "max_iterations")
