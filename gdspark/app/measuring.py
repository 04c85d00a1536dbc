"""The figures that the gates judge, and the passes that they take."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gdspark.app.drift import drifts
from gdspark.app.gates import Contest, Coverage, Evidence
from gdspark.app.options import Gates
from gdspark.app.scoring import scores_line
from gdspark.core import sql
from gdspark.core.result import Fit
from gdspark.data import columns
from gdspark.data.failures import translated
from gdspark.errors import InputError

if TYPE_CHECKING:
    from datetime import date

    from pyspark.sql import DataFrame

    from gdspark.app.config import Job
    from gdspark.app.record import Run
    from gdspark.app.training import Task
    from gdspark.core.result import RowCounts
    from gdspark.groups import GroupModel
    from gdspark.model import Model

log = logging.getLogger("gdspark")
_NEW, _PUBLISHED = "gdspark_new", "gdspark_published"


def measure(
    job: Job,
    run: Run,
    task: Task,
    model: Model | GroupModel,
    days: Mapping[date, RowCounts] | None = None,
) -> Evidence:
    """One pass over the holdout, and one more for the gates on its RMSE.

    `days` are those that the run adds to a store, where the model rests on other days too.
    """
    gates, fitted = job[Gates], model if isinstance(model, Fit) else model.overview
    rows, share = fitted.rows, None
    run.counts |= {"rows_read": rows.read, "rows_used": rows.used, "rows_dropped": rows.dropped}
    run.counts |= {"rows_zero_weight": rows.zero_weight, "dropped_by_column": rows.missing}
    run.metrics |= fitted.metrics
    if isinstance(fitted, Fit):
        run.counts["passes"] = fitted.passes
    else:
        run.counts["groups"], share = fitted.statuses, fitted.fitted_share
    found = Evidence(
        rows,
        {"the rows of the fit": fitted.metrics["r2"]},
        share,
        days=days or {},
        has_rows=not task.empty,
    )
    if isinstance(model, Fit) and isinstance(task.rival, Fit) and gates.max_drift is not None:
        found = replace(found, drifts=drifts(model, task.rival))
    if task.holdout is not None:
        with run.timed("holdout"), _naming("the holdout"):
            return _with_holdout(found, gates, run, model, task.holdout, task.rival)
    if days and gates.min_r2 is not None:
        with _naming("this run's days"):
            own = model.evaluate(task.rows)["r2"]
        return replace(found, r2={**found.r2, "this run's days": own})
    return found


def _with_holdout(
    found: Evidence,
    gates: Gates,
    run: Run,
    model: Model | GroupModel,
    holdout: DataFrame,
    rival: Model | GroupModel | None,
) -> Evidence:
    rival = None if gates.max_worsening is None else rival
    try:
        scores = run.metrics["holdout"] = model.evaluate(holdout)
    except InputError:
        coverage, contest = _compared(model, rival, holdout)
        if coverage.unscored < coverage.labelled:
            raise
        # A quiet day's few rows may all fall on the other side.
        log.warning("The holdout has no row that can be scored, so its figures are undefined.")
        r2 = {**found.r2, "the holdout": None}
        return replace(found, r2=r2, coverage=coverage, contest=contest)
    print(f"Holdout: {scores_line(scores)}")
    r2 = {**found.r2, "the holdout": scores["r2"]}
    found = replace(found, r2=r2, holdout_rmse=scores["rmse"])
    if rival is None and (gates.max_rmse is None or not scores["rows_dropped"]):
        return found
    coverage, contest = _compared(model, rival, holdout)
    if contest:
        run.metrics["published_on_holdout"] = {
            "rmse": contest.published_rmse,
            "new_rmse": contest.rmse,
            "rows_used": contest.common,
            "rows_lost": contest.lost,
        }
        print(f"Published on holdout: {contest_line(run.metrics['published_on_holdout'])}")
    return replace(found, coverage=coverage, contest=contest)


def contest_line(scores: Mapping[str, Any]) -> str:
    if not scores["rows_used"]:
        return "no row can be scored by both models"
    return (
        f"RMSE {scores['rmse']:.6g}, against the new model's {scores['new_rmse']:.6g}, "
        f"on the {scores['rows_used']:,} rows that both can score"
    )


def _compared(
    model: Model | GroupModel, rival: Model | GroupModel | None, holdout: DataFrame
) -> tuple[Coverage, Contest | None]:
    """One pass. Both models are held to the new one's label and weights."""
    label, *weight = columns.outcomes(holdout, model.design)
    scored = model.predict(holdout, _NEW)
    scored = rival.predict(scored, _PUBLISHED) if rival else scored
    rows = scored.selectExpr(
        f"nanvl({label}, NULL) AS y",
        f"nanvl({weight[0]}, 0D) AS w" if weight else f"{sql.number(1)} AS w",
        f"{_NEW} AS mine",
        f"{_PUBLISHED if rival else _NEW} AS theirs",
    )
    labelled = "y IS NOT NULL AND w > 0"
    both = f"FILTER (WHERE {labelled} AND mine IS NOT NULL AND theirs IS NOT NULL)"
    with translated():
        (sums,) = rows.selectExpr(
            f"count_if({labelled}) AS labelled",
            f"count_if({labelled} AND mine IS NULL) AS unscored",
            "count(theirs) AS scored",
            "count_if(mine IS NULL AND theirs IS NOT NULL) AS lost",
            f"count(1) {both} AS common",
            f"sum(w) {both} AS weight",
            f"sum(w * pow(mine - y, 2)) {both} AS mine",
            f"sum(w * pow(theirs - y, 2)) {both} AS theirs",
        ).collect()
    coverage = Coverage(sums.labelled, sums.unscored)
    new, old = (
        math.sqrt(sums[k] / sums.weight) if sums.common else None for k in ("mine", "theirs")
    )
    contest = Contest(new, old, sums.common, sums.scored, sums.lost)
    return coverage, contest if rival else None


@contextmanager
def _naming(rows: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In {rows}: {error}") from None
