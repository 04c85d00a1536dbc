"""A whole fit: from the summary to the result with its statistics."""

import logging
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gdspark.core import inference
from gdspark.core.descent import Progress
from gdspark.core.design import INTERCEPT, MAX_DENSE_TERMS, Design, Floats, Mask
from gdspark.core.formulas import Total
from gdspark.core.objective import Frame, Penalty
from gdspark.core.result import TOO_CLOSE, Fit, History, Surface
from gdspark.core.settings import DEFAULT_ITERATIONS, Settings
from gdspark.core.solver import Problem, Solution
from gdspark.core.summary import Summary
from gdspark.core.whitening import UNUSABLE, whiten, whiten_exactly
from gdspark.errors import DivergenceError, InputError, NotConvergedError, SettingsError

log = logging.getLogger("gdspark")
# The starting values of a warm start, by term name.
WarmStart = Mapping[str, float]


def pose(
    summary: Summary,
    settings: Settings,
    total: Total | None,
    excluded: Mask | None = None,
) -> Problem:
    """The problem to solve. Makes one pass if the moments leave doubt and there are rows."""
    design, moments, intercept = summary.design, summary.moments, settings.intercept
    check_method(design, settings, has_rows=total is not None)
    held = design.held(moments.mean[:-1], intercept)
    excluded = held if excluded is None else held | excluded
    penalty = Penalty.standardised(moments, settings.l1, settings.l2)
    if design.wide:
        return Problem(moments, None, total, settings, penalty, excluded)
    if total:
        whitening = whiten_exactly(moments, intercept, excluded, total)
    else:
        whitening = whiten(moments, intercept, excluded)
    if whitening.doubt > UNUSABLE and not penalty:
        raise InputError(
            "The features are so nearly collinear that their moments cannot carry six digits of "
            "the answer. Fit on the rows, drop a feature, or add an l2 penalty."
        )
    rows = None if settings.one_pass else total
    return Problem(moments, whitening, rows, settings, penalty, excluded)


def check_method(design: Design, settings: Settings, has_rows: bool) -> None:
    """Refuse settings that this design, or the lack of rows, rules out."""
    needs_matrix = {
        "one_pass": settings.one_pass,
        "scaling 'whiten'": settings.scaling == "whiten",
        "covariance 'robust'": settings.covariance == "robust",
        "A fit from moments": not has_rows,
    }
    for what, asked in needs_matrix.items():
        if asked and design.wide:
            raise SettingsError(
                f"{what} works for up to {MAX_DENSE_TERMS:,} terms, and there are "
                f"{design.width:,}. Use a plain fit."
            )
    if not has_rows and (settings.loss == "huber" or settings.covariance == "robust"):
        raise SettingsError(
            "Huber loss and robust errors need the rows, and this fit has only their moments. "
            "Use a plain fit, or leave out loss and covariance."
        )


def starting_theta(
    design: Design, settings: Settings, held: Mask, warm: WarmStart | None = None
) -> Floats | None:
    """θ from a warm start or from `initial`, which lists the intercept and then each term."""
    theta = np.zeros(design.width + 1)
    if warm is not None:
        theta[:] = [warm.get(name, 0.0) for name in (INTERCEPT, *design.slot_names)]
        return np.where(np.append(settings.intercept, ~held), theta, 0)
    if settings.initial is None:
        return None
    free = np.append(settings.intercept, ~held)
    if len(settings.initial) != free.sum():
        first = "the intercept, then " if settings.intercept else ""
        raise SettingsError(
            f"θ has {len(settings.initial)} values, but the model has {free.sum()}: "
            f"{first}one for each term."
        )
    theta[free] = settings.initial
    return theta


def train(
    summary: Summary,
    problem: Problem,
    total: Total | None,
    warm: WarmStart | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Descend, then work out the statistics. The caller fills in the count of passes."""
    settings, design = problem.settings, summary.design
    held = design.held(summary.moments.mean[:-1], settings.intercept)
    solution = problem.solve(starting_theta(design, settings, held, warm), progress)
    history = solution.history
    check_outcome(history, settings)
    freedom = summary.rows.used - settings.intercept - int((~solution.aliased).sum())
    errors, metrics, notes = _statistics(problem, solution, freedom, total)
    present = design.present(summary.moments.mean[:-1])
    keep = np.append(True, present)
    if not present.all():
        history = replace(
            history, path=tuple(tuple(np.array(t)[keep].tolist()) for t in history.path)
        )
    return Fit(
        design=design.keeping(present),
        settings=settings,
        theta=solution.theta[keep],
        aliased=np.append(False, solution.aliased & ~held)[keep],
        standard_errors=None if errors is None else errors[keep],
        degrees_of_freedom=freedom,
        metrics=metrics,
        notes=notes,
        history=history,
        rows=summary.rows,
        passes=0,
        scale=solution.scale,
        surface=_surface(summary),
    )


def check_outcome(history: History, settings: Settings) -> None:
    """Raise on divergence, and where default settings did not converge. Otherwise at most warn."""
    if history.stop_reason == "diverged":
        raise DivergenceError(history)
    if history.stop_reason != "converged" and settings.tolerance != 0:
        default_stop = settings.tolerance is None and settings.max_iterations == DEFAULT_ITERATIONS
        if settings.automatic and default_stop:
            raise NotConvergedError(history)
        log.warning(history.advice)


def _mean_square(problem: Problem, solution: Solution, total: Total | None) -> float:
    """The mean of r². Where only the rows can show it, that is one pass, or NaN without them."""
    moments, intercept, square = problem.moments, problem.settings.intercept, solution.mean_square
    if problem.total or inference.shown_by_moments(
        moments, intercept, solution.theta, solution.aliased, square
    ):
        return square
    if total is None:
        return math.nan
    frame = Frame.of(moments, intercept, centred=True)
    return frame.from_rows(total)(frame.from_user(solution.theta)).mean_square


def _why_no_f(square: float, slopes: int) -> str:
    if not slopes:
        return "undefined, as no feature varies"
    if not square:
        return "undefined, as the fit is exact"
    return (
        "undefined, as some terms rest only on rows that they fit exactly, such as a level with "
        "one row, and so have no robust variance"
    )


def _why_no_inference(
    problem: Problem, solution: Solution, freedom: int, square: float
) -> str | None:
    if problem.settings.loss == "huber":
        return "not valid under Huber loss"
    if problem.penalty:
        return "not valid with a penalty, which biases the estimates"
    if not problem.whitening:
        return f"not computed above {MAX_DENSE_TERMS:,} terms"
    if freedom <= 0:
        return "no degrees of freedom are left: there are as many terms as rows"
    if not solution.optimal:
        return "not valid, as descent stopped before the minimum"
    return TOO_CLOSE if math.isnan(square) else None


def _statistics(
    problem: Problem, solution: Solution, freedom: int, total: Total | None
) -> tuple[Floats | None, dict[str, float | None], dict[str, str]]:
    from scipy.special import fdtrc

    moments, intercept = problem.moments, problem.settings.intercept
    square = _mean_square(problem, solution, total)
    r2 = float(inference.r_squared(moments, intercept, solution.mean_square))
    figures = dict.fromkeys(["rmse", "mae", "r2", "adjusted_r2", "residual_sd", "f", "f_p"], np.nan)
    figures |= {"rmse": math.sqrt(square), "r2": r2}
    if solution.mean_absolute is not None:
        figures["mae"] = solution.mean_absolute
    errors, why = None, _why_no_inference(problem, solution, freedom, square)
    slopes = int((~solution.aliased).sum())
    if problem.whitening and not why:
        explained = max(moments.spread(intercept)[-1] - square, 0)
        f = float(inference.ratio(explained * freedom, square * slopes))
        if total and problem.settings.covariance == "robust":
            errors, f = inference.robust_errors(
                moments, problem.whitening, intercept, solution.theta, total
            )
        else:
            errors = inference.classical_errors(moments, problem.whitening, intercept, square)
        figures |= {
            "adjusted_r2": 1 - (1 - r2) * (freedom + slopes) / freedom,
            "residual_sd": math.sqrt(square * moments.weight / freedom),
            "f": f,
            "f_p": float(fdtrc(slopes, freedom, f)),
        }
    metrics = {key: value if math.isfinite(value) else None for key, value in figures.items()}
    constant = "undefined, as the label is constant" if math.isnan(r2) else None
    reasons = {
        "rmse": TOO_CLOSE,
        "mae": "needs the rows, and this fit used only their moments",
        "r2": constant,
    }
    notes = {
        key: reasons.get(key) or why or constant or _why_no_f(square, slopes)
        for key, value in metrics.items()
        if value is None
    }
    return errors, metrics, notes | ({"standard_errors": why} if why else {})


def _surface(summary: Summary) -> Surface | None:
    if summary.design.width != 1:
        return None
    (mean_x, mean_y), matrix = summary.moments.mean.tolist(), summary.moments.covariance(True)
    variance_x, variance_y = summary.moments.spread(True).tolist()
    return Surface(mean_x, mean_y, variance_x, variance_y, float(matrix[0, 1]))
