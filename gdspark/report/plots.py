"""Plots of results. Each draws on the axes that it is given, or on new ones, and returns them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gdspark.core.design import Floats
from gdspark.core.result import Candidates, Fit, History, Sample, Surface, Trials
from gdspark.errors import InputError
from gdspark.report.canvas import BLUE, GREY, ORANGE, canvas, legend, png

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

__all__ = [
    "plot_cost", "plot_fit", "plot_path", "plot_penalties", "plot_residuals", "plot_sweep", "png",
]  # fmt: skip

_MOST_MARKERS = 60
_MOST_NAMED_TERMS = 10
_MOST_DRAWN_TERMS = 200
# matplotlib pads an axis and places ticks beyond it, which overflows near the largest double.
_LARGEST_ON_AXIS = 1e100
_LINE_STYLES = {"good": "-", "too slow": "--", "diverging": ":"}


def plot_cost(history: History, axes: Axes | None = None) -> Axes:
    """J against iterations, on a log scale where it spans more than two powers of ten."""
    axes = canvas(axes, f"Cost by iteration ({history.stop_reason})", "iteration", "J")
    [costs] = _scaled(axes, [history.costs])
    colour = ORANGE if history.stop_reason == "diverged" else BLUE
    axes.plot(costs, color=colour, marker=_marker(costs), markersize=4)
    return axes


def plot_sweep(trials: Trials, axes: Axes | None = None) -> Axes:
    """J against iterations for every trial. Diverging ones leave by the top edge."""
    axes = canvas(axes, "Cost by learning rate", "iteration", "J")
    start = max(trial.history.costs[0] for trial in trials.trials)
    ceiling = 3 * start if trials.recommended and start else math.inf
    clipped = [[min(cost, 10 * ceiling) for cost in t.history.costs] for t in trials.trials]
    *curves, [top] = _scaled(axes, [*clipped, [min(ceiling, max(map(max, clipped)))]])
    entries = []
    for trial, costs in zip(trials.trials, curves, strict=True):
        best = trial == trials.recommended
        [line] = axes.plot(costs, _LINE_STYLES[trial.verdict], linewidth=2.6 if best else 1.4)
        momentum = f", β = {trial.momentum:g}" if trial.momentum else ""
        verdict = "recommended" if best else trial.verdict
        entries.append((line, f"α = {trial.learning_rate:g}{momentum}: {verdict}"))
    if any(costs.max() > top for costs in curves):
        axes.set_ylim(top=top)
    if max(map(len, curves)) > 200:
        axes.set_xscale("symlog", linthresh=10)
    axes.set_xlim(left=0)
    legend(axes, entries)
    return axes


def _scaled(axes: Axes, curves: Sequence[Sequence[float]]) -> list[Floats]:
    """Chooses the scale of J, and returns what to draw on it."""
    from matplotlib.ticker import MaxNLocator

    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    drawn = [np.asarray(costs, float) for costs in curves]
    costs = np.concatenate(drawn)
    positive = costs[(costs > 0) & np.isfinite(costs)]
    if not positive.size:
        return drawn
    least, greatest = float(positive.min()), float(positive.max())
    if least < 1 / _LARGEST_ON_AXIS or greatest > _LARGEST_ON_AXIS:
        axes.set_ylabel("log₁₀ J")
        return [np.log10(np.maximum(curve, least)) for curve in drawn]
    if greatest > 100 * least and costs.min() > 0:
        axes.set_yscale("log")
    elif greatest > 100 * least:
        axes.set_yscale("symlog", linthresh=least)
    return drawn


def _marker(points: Floats) -> str:
    return "o" if len(points) <= _MOST_MARKERS else ""


def plot_path(fit: Fit, axes: Axes | None = None) -> Axes:
    """The path of θ over the contours of J."""
    if (surface := fit.surface) is None:
        raise InputError(
            "The path can be drawn only for one numeric feature with squared loss; this model "
            f"has {fit.design.width} terms and {fit.settings.loss} loss. Use plot_cost instead."
        )
    name = fit.design.slot_names[0]
    axes = canvas(axes, "Path of θ over the contours of J", "θ0 (intercept)", f"θ1 ({name})")
    path = np.array(fit.history.path or [fit.theta], float)
    _contours(axes, surface, path)
    [line] = axes.plot(*path.T, color=ORANGE, marker=_marker(path), markersize=3, linewidth=1.3)
    [first] = axes.plot(*path[0], "o", color=ORANGE, markerfacecolor="white", markersize=8)
    [last] = axes.plot(*path[-1], "*", color="black", markersize=11)
    legend(axes, [(first, "start"), (line, "descent"), (last, "end")])
    return axes


def _contours(axes: Axes, surface: Surface, path: Floats) -> None:
    """Each contour is an ellipse, drawn exactly: a grid would miss the floor of a thin valley."""
    spread = math.sqrt(surface.variance_x)
    slope = surface.covariance / surface.variance_x if spread else path[-1, 1]
    least = np.array([surface.mean_y - slope * surface.mean_x, slope])
    corners = np.vstack([path, least])
    low, high = corners.min(axis=0), corners.max(axis=0)
    margin = 0.3 * np.where(high > low, high - low, np.where(high == 0, 1, np.abs(high)))
    low, high = low - margin, high + margin
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    box = np.meshgrid([low[0], high[0]], [low[1], high[1]])
    rise = float(surface.cost(box[0], box[1]).max() - surface.cost(*least))
    angle = np.linspace(0, 2 * np.pi, 721)
    for radius in math.sqrt(2 * max(rise, 0)) * np.geomspace(0.01, 1, 14):
        # An ellipse far longer than the view needs its points inside the view.
        reach = min(radius / spread if spread else math.inf, 2 * (high[1] - low[1]))
        step = reach * np.sin(angle)
        bias = np.sign(np.cos(angle)) * np.sqrt(np.maximum(radius**2 - (step * spread) ** 2, 0))
        intercepts = least[0] + bias - step * surface.mean_x
        axes.plot(intercepts, least[1] + step, color=BLUE, alpha=0.45, linewidth=0.8)


def plot_fit(fit: Fit, sample: Sample, axes: Axes | None = None) -> Axes:
    """The sample and the fitted line; with several features, the label against the prediction."""
    label = fit.design.label
    if sample.x is None:
        axes = canvas(axes, "Actual against predicted", "prediction", label)
        x, intercept, slope = sample.prediction, 0.0, 1.0
    else:
        axes = canvas(axes, "Fitted line", fit.design.slot_names[0], label)
        x, intercept, slope = sample.x, fit.intercept, float(fit.theta[1])
    _scatter(axes, x, sample.label)
    if (finite := x[np.isfinite(x)]).size:
        ends = np.array([finite.min(), finite.max()])
        axes.plot(ends, intercept + slope * ends, color=ORANGE, linewidth=2)
    return axes


def plot_residuals(sample: Sample, axes: Axes | None = None) -> Axes:
    """Label minus prediction, against the prediction."""
    title = f"Residuals of {len(sample.label):,} rows"
    axes = canvas(axes, title, "prediction", "actual − predicted")
    _scatter(axes, sample.prediction, sample.label - sample.prediction)
    axes.axhline(0, color=ORANGE, linewidth=1.2)
    return axes


def _scatter(axes: Axes, x: Floats, y: Floats) -> None:
    axes.scatter(x, y, s=12, color=BLUE, alpha=0.55 if len(x) < 1000 else 0.25, linewidths=0)


def plot_penalties(candidates: Candidates, axes: Axes | None = None) -> Axes:
    """Coefficients along the penalty that has more values, with the other held at its best."""
    best, everyone = candidates.best, candidates.candidates
    along_l1 = [(c.l1, c) for c in everyone if c.l2 == best.l2]
    along_l2 = [(c.l2, c) for c in everyone if c.l1 == best.l1]
    name, chosen, path = ("l1", best.l1, along_l1)
    if len(along_l2) > len(along_l1):
        name, chosen, path = ("l2", best.l2, along_l2)
    path.sort(key=lambda pair: pair[0])
    penalties = [penalty for penalty, _ in path]
    axes = canvas(axes, "Coefficients by penalty", name, "coefficient")
    if penalties[0] > 0:
        axes.set_xscale("log")
    elif positive := [penalty for penalty in penalties if penalty > 0]:
        axes.set_xscale("symlog", linthresh=positive[0])
    curves = {term: [c.coefficients.get(term, 0.0) for _, c in path] for term in best.coefficients}
    largest = sorted(curves, key=lambda term: -max(map(abs, curves[term])))
    entries: list[tuple[Artist, str]] = []
    for term in largest[:_MOST_NAMED_TERMS]:
        entries.append((axes.plot(penalties, curves[term], marker=".")[0], term))
    for term in largest[_MOST_NAMED_TERMS:_MOST_DRAWN_TERMS]:
        axes.plot(penalties, curves[term], color=GREY, linewidth=0.6, zorder=1)
    mark = axes.axvline(chosen, color="black", linestyle="--", linewidth=1)
    score = "" if best.rmse is None else f": RMSE {best.rmse:.4g}"
    legend(axes, [*entries, (mark, f"best{score}")])
    return axes
