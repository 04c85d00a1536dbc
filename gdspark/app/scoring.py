"""Opening a published model with its rows, and the command that evaluates it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gdspark
from gdspark.app.options import Rows, Scoring
from gdspark.app.rows import Needs, open_input, prepare, spelled
from gdspark.core.result import Fit
from gdspark.errors import InputError, SettingsError
from gdspark.storage import versions
from gdspark.storage.locations import locate

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from gdspark.app.config import Job
    from gdspark.app.record import Run
    from gdspark.data.table import Table
    from gdspark.groups import GroupModel
    from gdspark.model import Model


def evaluate(spark: SparkSession, job: Job, run: Run) -> str:
    """One pass."""
    with run.timed("read"):
        model, _, frame = open_model_and_rows(spark, job, run, label=True)
    with run.timed("evaluate"):
        scores = model.evaluate(frame)
    for key, value in scores.items():
        (run.counts if key.startswith("rows_") else run.metrics)[key] = value
    print(scores_line(scores))
    return scores_line(scores)


def group_keys(model: Model | GroupModel) -> tuple[str, ...]:
    return () if isinstance(model, Fit) else tuple(model.by)


def scores_line(scores: Mapping[str, Any]) -> str:
    figures = (
        f"{name} {'undefined' if scores[key] is None else format(scores[key], '.6g')}"
        for key, name in {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}.items()
    )
    line = f"{', '.join(figures)} on {scores['rows_used']:,} rows"
    if scores["rows_dropped"]:
        line += f"; {scores['rows_dropped']:,} could not be scored"
    if scores["rows_unseen"]:
        line += f", {scores['rows_unseen']:,} of them for an unknown category or group"
    return line


def open_model_and_rows(
    spark: SparkSession, job: Job, run: Run, label: bool
) -> tuple[Model | GroupModel, Table, DataFrame]:
    root, as_of = locate(job[Scoring].model, spark), job[Scoring].as_of
    # With no version there, `load` says what is wrong.
    folder = run.details["version"] = versions.published(root, as_of)
    model = gdspark.load((folder or root).uri, as_of)
    needs = Needs.of_model(model.design, group_keys(model), label)
    table = open_input(spark, job, needs.numeric + needs.text)
    try:
        spelled(table, job[Rows], needs.numeric + needs.text)
    except SettingsError:
        raise
    except InputError as error:
        raise InputError(f"{error} If train derived it, give the same --derive here.") from None
    return model, table, prepare(table, job[Rows], needs, original=not label)
