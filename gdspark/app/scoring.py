"""The commands that apply a published model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pyspark.sql import Observation
from pyspark.sql import functions as F

import gdspark
from gdspark.app.options import Predictions, Rows, Scoring
from gdspark.app.rows import DAY, ORIGINAL, Needs, open_input, prepare, spelled
from gdspark.core import sql
from gdspark.core.result import Fit
from gdspark.data.failures import translated
from gdspark.errors import InputError, SettingsError
from gdspark.storage import predictions, versions
from gdspark.storage.locations import locate

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from gdspark.app.config import Job
    from gdspark.app.record import Run
    from gdspark.data.table import Table
    from gdspark.groups import GroupModel
    from gdspark.model import Model

_PREDICTION = "gdspark_prediction"
# Spark's defaults would trim text, escape quotes with a backslash, and leave out null fields.
_AS_IT_WAS: dict[str, dict[str, Any]] = {
    "csv": {
        "header": True,
        "escape": '"',
        "ignoreLeadingWhiteSpace": False,
        "ignoreTrailingWhiteSpace": False,
    },
    "json": {"ignoreNullFields": False},
    "orc": {},
    "parquet": {},
}


def predict(spark: SparkSession, job: Job, run: Run) -> str:
    """One pass."""
    wanted, rows = job[Predictions], job[Rows]
    with run.timed("read"):
        model, table, frame = _open(spark, job, run, label=False)
    if wanted.prediction_column.lower() in map(str.lower, table.frame.columns):
        raise SettingsError(
            f"The input already has a column {wanted.prediction_column!r}. "
            "Name the new one with --prediction-column."
        )
    format = wanted.output_format or (table.format if table.format in _AS_IT_WAS else "parquet")
    output = locate(wanted.output, spark)
    window = predictions.Window(bool(rows.date_column), rows.start, rows.end)
    predictions.check_run(output, window, format, table.frame.inputFiles())

    with run.timed("write"), predictions.staging(output) as staged:
        scored = model.predict(frame, output=_PREDICTION)
        run.counts |= _write(scored, staged.uri, format, wanted.prediction_column, window.dated)
        if not run.counts["rows"]:
            raise InputError("There are no rows to score. Any earlier predictions are kept.")
        predictions.commit(staged, output, window)
    reason = f"Scored {run.counts['rows']:,} rows"
    if nulls := run.counts["null_predictions"]:
        reason += f"; {nulls:,} got null, for a missing value or an unknown category or group"
    print(f"{reason}.\nPredictions: {output}")
    return f"{reason}."


def evaluate(spark: SparkSession, job: Job, run: Run) -> str:
    """One pass."""
    with run.timed("read"):
        model, _, frame = _open(spark, job, run, label=True)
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


def _open(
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


def _write(scored: DataFrame, uri: str, format: str, column: str, dated: bool) -> dict[str, int]:
    counts = Observation()
    nulls = F.count_if(F.col(_PREDICTION).isNull()).alias("null_predictions")
    day = f"coalesce(CAST({DAY} AS STRING), '{predictions.UNDATED}') AS {DAY}"
    frame = scored.observe(counts, F.expr("count(1)").alias("rows"), nulls).selectExpr(
        f"{ORIGINAL}.*", f"{_PREDICTION} AS {sql.name(column)}", *([day] if dated else [])
    )
    writer = frame.write.format(format).options(**_AS_IT_WAS[format])
    with translated():
        (writer.partitionBy(DAY) if dated else writer).save(uri)
    return dict(counts.get)
