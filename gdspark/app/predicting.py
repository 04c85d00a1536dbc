"""The command that writes predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyspark.sql import Observation
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from gdspark.app import layouts
from gdspark.app.options import Predictions, Rows
from gdspark.app.outcomes import Failure, Status
from gdspark.app.replacing import Replacement
from gdspark.app.rows import DAY, ORIGINAL
from gdspark.app.scoring import open_model_and_rows
from gdspark.core import sql
from gdspark.data.failures import translated
from gdspark.errors import InputError, SettingsError, StorageError
from gdspark.storage import predictions, staging
from gdspark.storage.definitions import concealed
from gdspark.storage.locations import Location, locate

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from gdspark.app.config import Job
    from gdspark.app.record import Run

_PREDICTION = "gdspark_prediction"
_SOURCE = ("input", "table", "filter", "derive")


def predict(spark: SparkSession, job: Job, run: Run) -> str:
    """One pass, and a scan of the old and new predictions where it replaces any."""
    wanted, rows = job[Predictions], job[Rows]
    with run.timed("read"):
        model, table, frame = open_model_and_rows(spark, job, run, label=False)
    if wanted.prediction_column.lower() in map(str.lower, table.frame.columns):
        raise SettingsError(
            f"The input already has a column {wanted.prediction_column!r}. "
            "Name the new one with --prediction-column."
        )
    format = wanted.output_format or (
        table.format if table.format in layouts.WRITING else "parquet"
    )
    output = locate(wanted.output, spark)
    window = predictions.Window(bool(rows.date_column), rows.start, rows.end)
    given = {key: job.given.get(key) for key in _SOURCE}
    source = concealed(given | {"date_column": (rows.date_column or "").lower()})
    types = dict(frame.selectExpr(f"{ORIGINAL}.*").dtypes)

    with run.timed("write"), predictions.staging(output) as folder:
        predictions.check_run(output, window, format, table.frame.inputFiles())
        others = [f for f in predictions.files(output) if not window.covers(f.day) and f.size]
        layout = layouts.folder_layout(spark, output, others) if others else StructType()
        scored = model.predict(frame, output=_PREDICTION)
        run.counts |= _write(scored, folder, format, wanted.prediction_column, layout, window)
        count, nulls = run.counts["rows"], run.counts["null_predictions"]
        _check_counts(count, nulls, wanted)
        staged = _staged(spark, folder, format, count)
        judge = Replacement(spark, output, staged, format, types, window, source, wanted)
        predictions.commit(staged, output, window, source, judge)
    if judge.changes:
        run.counts["rows_replaced"] = sum(change.before for change in judge.changes)
        run.counts["rows_removed"] = {c.day: c.lost for c in judge.changes if c.lost}
    reason = f"Scored {count:,} rows"
    if nulls:
        reason += f"; {nulls:,} got null, for a missing value or an unknown category or group"
    reason += f".{judge.summary()}"
    print(f"{reason}\nPredictions: {output}")
    return reason


def _write(
    scored: DataFrame,
    folder: Location,
    format: str,
    prediction: str,
    layout: StructType,
    window: predictions.Window,
) -> dict[str, int]:
    counts = Observation()
    nulls = F.count_if(F.col(_PREDICTION).isNull()).alias("null_predictions")
    day = [f"coalesce(CAST({DAY} AS STRING), '{staging.UNDATED}') AS {DAY}"] * window.dated
    frame = scored.observe(counts, F.expr("count(1)").alias("rows"), nulls).selectExpr(
        f"{ORIGINAL}.*", f"{_PREDICTION} AS {sql.name(prediction)}", *day
    )
    writer = (
        layouts.conformed(frame, layout, format)
        .write.format(format)
        .options(**layouts.WRITING[format])
    )
    with translated():
        (writer.partitionBy(DAY) if window.dated else writer).save(folder.uri)
    return dict(counts.get)


def _check_counts(rows: int, nulls: int, wanted: Predictions) -> None:
    limit = wanted.max_null
    if not rows and not wanted.allow_empty_days:
        raise InputError(
            "There are no rows to score. Any earlier predictions are kept. If a window may have "
            "none, give --allow-empty-days."
        )
    if nulls > limit * rows:
        raise Failure(
            Status.GATE_FAILED,
            f"{nulls:,} of {rows:,} predictions are null, for a missing value or an unknown "
            f"category or group; --max-null is {limit:g}. Any earlier predictions are kept.",
        )


def _staged(spark: SparkSession, folder: Location, format: str, rows: int) -> staging.Staged:
    staged = staging.written(folder) if rows else staging.Staged(folder, (), doubtful=False)
    if staged.doubtful:
        with translated():
            found = layouts.opened(spark, [folder / p.path for p in staged.parts], format).count()
        if found != rows:
            raise StorageError(
                f"Spark scored {rows:,} rows, but its files in {folder} hold {found:,}. Nothing "
                "was replaced. Run the job again."
            )
    return staged
