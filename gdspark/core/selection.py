"""Choosing a rate or a penalty, from moments that are already in hand."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import add

import numpy as np

from gdspark.core.design import Floats
from gdspark.core.moments import Moments
from gdspark.core.objective import Penalty
from gdspark.core.result import Candidate, Trial
from gdspark.core.rules import stable_rate
from gdspark.core.settings import Settings
from gdspark.core.solver import Problem
from gdspark.core.stopping import NEAR
from gdspark.core.summary import Summary
from gdspark.core.training import check_outcome, pose
from gdspark.errors import InputError


def try_rates(
    problem: Problem,
    initial: Floats | None,
    rates: Sequence[float] | None,
    momenta: Iterable[float],
) -> tuple[tuple[Trial, ...], Trial | None]:
    """A trial for each rate and momentum, and the one to recommend."""

    def with_rate(rate: float, momentum: float) -> Problem:
        nesterov = problem.settings.nesterov and momentum > 0
        changes = replace(
            problem.settings, learning_rate=rate, momentum=momentum, nesterov=nesterov
        )
        return replace(problem, settings=changes)

    if rates is None:
        # The 1, 3, 10 ladder, up to its first rung above the largest stable rate.
        limit = stable_rate(with_rate(1, 0).curvature(), 0, False)
        power = math.floor(math.log10(limit))
        ladder = [float(f"{m}e{p}") for p in range(power - 3, power + 2) for m in (1, 3)]
        rates = ladder[: 1 + sum(rate < limit for rate in ladder)][-7:]
    exact = replace(problem.settings, scaling="auto", momentum=None, nesterov=False, tolerance=None)
    least = replace(problem, settings=exact).solve().history.costs[-1]
    near = least + NEAR * problem.unit_cost()
    trials = []
    for momentum, rate in product(momenta, rates):
        history = with_rate(rate, momentum).solve(initial).history
        if history.stop_reason == "diverged":
            trials.append(Trial(rate, momentum, history, "diverging"))
        else:
            good = history.stop_reason == "converged" or history.costs[-1] <= near
            trials.append(Trial(rate, momentum, history, "good" if good else "too slow"))

    def rank(trial: Trial) -> tuple[float, ...]:
        costs = trial.history.costs
        if trial.verdict == "good":
            return (0, len(costs), sum(cost > near for cost in costs))
        return (1, costs[-1])

    stable = [trial for trial in trials if trial.verdict != "diverging"]
    return tuple(trials), min(stable, key=rank, default=None)


def try_penalties(
    whole: Summary,
    folds: Sequence[Moments],
    settings: Settings,
    pairs: Iterable[tuple[float, float]],
) -> tuple[Candidate, ...]:
    """Each (l1, l2), fitted without each fold in turn and scored on it."""
    if len(folds) < 2:
        raise InputError("All usable rows fall into one fold. Cross-validation needs more rows.")
    # Adding up the other folds, unlike subtracting this one, cancels nothing.
    parts = [reduce(add, [*folds[:i], *folds[i + 1 :]]) for i in range(len(folds))]
    pairs = list(pairs)
    mildest = replace(settings, l1=min(pairs, key=sum)[0], l2=min(pairs, key=sum)[1])
    problems = [pose(replace(whole, moments=m), mildest, None) for m in (*parts, whole.moments)]
    places = whole.design.terms(settings.intercept)
    candidates = []
    for l1, l2 in pairs:
        *thetas, theta = (_solved(problem, l1, l2) for problem in problems)
        scores = list(map(_score, folds, thetas))
        rmse, by_fold = _shown(*np.mean(scores, 0)), tuple(_shown(*score) for score in scores)
        coefficients = {name: float(theta[i]) for name, i in places.items() if i}
        candidates.append(Candidate(l1, l2, rmse, by_fold, coefficients))
    return tuple(candidates)


def _solved(problem: Problem, l1: float, l2: float) -> Floats:
    solution = replace(problem, penalty=Penalty.standardised(problem.moments, l1, l2)).solve()
    check_outcome(solution.history, problem.settings)
    return solution.theta


def _score(moments: Moments, theta: Floats) -> tuple[float, float]:
    """The RMSE at θ, and the least that these moments can tell from 0."""
    u = np.append(theta[1:], -1.0)
    square = max(u @ moments.covariance(True) @ u, 0) + (theta[0] + moments.mean @ u) ** 2
    return math.sqrt(square), math.sqrt(moments.resolution(theta[1:], centred=True))


def _shown(rmse: float, resolution: float) -> float | None:
    return float(rmse) if rmse >= resolution else None
