"""Rate sweeps and cross-validation, each from one scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import add
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from gdspark.core import selection
from gdspark.core.result import Candidates, RowCounts, Trials
from gdspark.core.settings import Settings, as_numbers
from gdspark.core.summary import check_rows
from gdspark.core.training import check_method, pose, starting_theta, train
from gdspark.data import columns
from gdspark.data.failures import translated
from gdspark.engine import grouping, splits
from gdspark.engine.scanner import needing_workers
from gdspark.engine.splits import MAX_FOLDS
from gdspark.errors import InputError, SettingsError
from gdspark.keys import group_keys
from gdspark.model import Model, split_warm_start
from gdspark.report import plots, table
from gdspark.scanning import Names, scanning, surveyed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Sweep(Trials):
    passes: int

    def summary(self) -> str:
        return table.sweep_table(self)

    def plot_cost(self, axes: Axes | None = None) -> Axes:
        return plots.plot_sweep(self, axes)


@dataclass(frozen=True)
class CrossValidation(Candidates):
    """`model` has the best penalties, and is fitted on all rows."""

    model: Model

    def summary(self) -> str:
        return table.validation_table(self)

    def plot_path(self, axes: Axes | None = None) -> Axes:
        return plots.plot_penalties(self, axes)


def sweep(
    df: DataFrame,
    label: str,
    features: Names,
    learning_rates: Sequence[float] | None = None,
    momenta: Sequence[float] | None = None,
    **keywords: Any,
) -> Sweep:
    """Descend at each rate and momentum, as `fit` would. One pass.

    Without `learning_rates`, it tries a ladder of rates around the largest stable one.
    """
    warm = split_warm_start(keywords)
    if keywords.get("learning_rate") is not None:
        raise SettingsError("A sweep takes learning_rates, not learning_rate.")
    rates = None if learning_rates is None else as_numbers("learning_rates", learning_rates)
    betas = as_numbers("momenta", (keywords.get("momentum") or 0) if momenta is None else momenta)
    settings = Settings.of(**keywords | {"one_pass": True, "momentum": max(betas)})
    for rate, beta in product(rates or [1], betas):
        replace(settings, learning_rate=rate, momentum=beta, nesterov=False)
    with scanning(df, label, features, settings) as scanner:
        summary = scanner.summary(settings.missing)
        problem = pose(summary, settings, scanner.total)
    initial = starting_theta(summary.design, settings, problem.excluded, warm)
    return Sweep(*selection.try_rates(problem, initial, rates, betas), scanner.passes)


def cross_validate(
    df: DataFrame,
    label: str,
    features: Names,
    l1: Sequence[float] | float = (0.0,),
    l2: Sequence[float] | float = (0.0,),
    folds: int | str = 5,
    seed: int = 0,
    **keywords: Any,
) -> CrossValidation:
    """Score every pair of an `l1` and an `l2` on held-out folds. One pass.

    `folds` is a count, or a column that gives each row's fold. With a count, a row's fold is
    drawn from `seed` and its place in the DataFrame, whatever its values.
    """
    settings = Settings.of(**keywords)
    pairs = list(product(as_numbers("l1", l1), as_numbers("l2", l2)))
    penalised = {pair: replace(settings, l1=pair[0], l2=pair[1]) for pair in pairs}
    if isinstance(folds, str):
        key = group_keys(df, folds)[1]
    else:
        columns.find(df, ())
        df, place = splits.in_order(df)
        key = [splits.fold([place], seed, folds)]
    frame, design = surveyed(df, label, features, settings, key)
    check_method(design, settings, has_rows=False)
    with translated(), needing_workers():
        moments = grouping.merged(grouping.partial_moments(frame, design), design)
        rows = moments.orderBy("k0").head(MAX_FOLDS + 1)
    if len(rows) > MAX_FOLDS:
        raise InputError(f"Column {folds!r} names more than {MAX_FOLDS} folds, the limit.")
    parts = [grouping.summary_of(row, design) for row in rows]
    if not parts:
        check_rows(RowCounts(0), settings.missing)
    whole = reduce(add, parts).checked(settings.missing)
    filled = [part.moments for part in parts if part.rows.used]
    candidates = selection.try_penalties(whole, filled, settings, pairs)
    best = min(candidates, key=lambda candidate: candidate.rmse or 0.0)
    fit = train(whole, pose(whole, penalised[best.l1, best.l2], None), None)
    return CrossValidation(candidates, best, Model.of(fit, 1 + bool(settings.categorical)))
