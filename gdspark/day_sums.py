"""Summing rows into the moments of their days, as a run of the store that does not count yet."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Observation, Row, SparkSession
from pyspark.sql import functions as F

from gdspark.core import sql
from gdspark.core.design import TIMES, Design, Feature
from gdspark.core.result import RowCounts
from gdspark.core.settings import Settings
from gdspark.core.summary import check_finite, check_rows, row_counts
from gdspark.core.training import check_method
from gdspark.data import columns, conversion
from gdspark.data.failures import translated
from gdspark.day_fits import check_alike, moments_of
from gdspark.engine import grouping
from gdspark.engine.scanner import needing_workers
from gdspark.errors import GdsparkError, InputError, SettingsError, StorageError
from gdspark.keys import group_keys
from gdspark.scanning import Names, surveyed
from gdspark.storage import days as runs
from gdspark.storage import inventory, periods
from gdspark.storage.days import DayCount, Record, Run
from gdspark.storage.definitions import concealed
from gdspark.storage.periods import Source, Store

log = logging.getLogger("gdspark")


@dataclass(frozen=True)
class Days:
    """The days to store, and the `column` that dates a row. `held` counts a holdout's rows.

    `allow_unusable` lets them be stored even if every row was dropped.
    """

    column: str
    start: date
    end: date
    allow_empty: bool = False
    replace: bool = False
    held: Mapping[date, int] = field(default_factory=dict)
    allow_unusable: bool = False

    def __post_init__(self) -> None:
        if not self.start < self.end:
            raise SettingsError(
                f"The window from {self.start} to {self.end} is empty: its end is left out."
            )


def summed(
    store: Store,
    days: Days,
    df: DataFrame,
    label: str,
    features: Names,
    by: Names,
    definition: Mapping[str, object],
    keywords: Mapping[str, Any],
) -> Source:
    """One pass. The caller finishes the run, or deletes its folder."""
    settings, when = Settings.of(**keywords), _as_date(df, days.column)
    names, keys = group_keys(df, by)
    df = df.where(f"{when} >= DATE'{days.start}' AND {when} < DATE'{days.end}'")
    frame, design = surveyed(df, label, features, settings, [*keys, when])
    check_method(design, settings, has_rows=False)
    kinds = (frame.schema[f"k{i}"].dataType.simpleString() for i in range(len(names)))
    record = Record(design, tuple(zip(names, kinds, strict=True)), concealed(definition), {})
    with translated():
        empty = df.isEmpty()
    # With no rows, the columns' sizes and conventions are unknown.
    if not empty and (latest := store.latest_with_moments()):
        check_alike(latest, record, definition)
    run = runs.begin(store.root, days.start, days.end)
    try:
        found = {} if empty else _written(frame, run, record, settings, days)
        counts = _counts(df.sparkSession, store, days, found)
        return Source(run, replace(record, days=counts, files=inventory.taken(run.folder)))
    except BaseException:
        with suppress(StorageError):
            run.folder.delete()
        raise


def _as_date(df: DataFrame, day: str) -> str:
    (found,) = columns.find(df, [day])
    feature = Feature(found.name, conversion.column_type(found))
    if feature.type == "string":
        feature = replace(feature, type="time_string")
    if feature.type not in TIMES:
        raise InputError(f"Column {day!r} has type {feature.type}. Name a date or timestamp.")
    if feature.type == "date":
        return sql.name(feature.name)
    return f"date_from_unix_date(CAST(floor({conversion.converted(feature)}) AS INT))"


def _written(
    frame: DataFrame, run: Run, record: Record, settings: Settings, days: Days
) -> dict[date, RowCounts]:
    """Write the moments, read them back, and hold them to a fit's checks."""
    design, sent = record.design, Observation()
    with translated(), needing_workers():
        moments = grouping.merged(grouping.partial_moments(frame, design), design)
        moments = moments.withColumnRenamed(f"k{len(record.by)}", "day")
        counted = moments.observe(sent, F.expr("count(1)").alias("rows"))
        counted.write.partitionBy("day").parquet(run.moments.uri)
    written = frame.sparkSession.read.schema(moments.schema).parquet(run.moments.pattern)
    by_day = _by_day(written, design)
    if (seen := sum(row.groups for row in by_day)) != sent.get["rows"]:
        raise StorageError(
            f"Spark wrote {sent.get['rows']:,} rows of moments, but {run.moments} holds {seen:,}. "
            "Use a URI that the driver and the executors share."
        )
    tally = np.sum([row.tally for row in by_day], 0)
    rows = row_counts(design, sum(row.used for row in by_day), tally)
    if rows.used or settings.missing == "error" or not (days.allow_empty or days.allow_unusable):
        check_rows(rows, settings.missing)
    if not record.by:
        check_finite(design, np.sum([row.magnitude for row in by_day], 0))
    return {row.day: row_counts(design, row.used, row.tally) for row in by_day}


def _by_day(moments: DataFrame, design: Design) -> list[Row]:
    k = design.width + 1
    squares = ", ".join(f"sum(moments[{3 + 2 * k + j}])" for j in range(k))
    sums = ["count(1) AS groups", "sum(moments[0]) AS used", grouping.tally_sums(design)]
    sums.append(f"array({squares}) AS magnitude")
    return moments.groupBy("day").agg(*map(F.expr, sums)).collect()


def _counts(
    spark: SparkSession, store: Store, days: Days, found: Mapping[date, RowCounts]
) -> dict[date, DayCount]:
    """The days that the run is to hold, unless it would replace one by less."""
    counts = {
        day: DayCount(found.get(day, RowCounts(0)), days.held.get(day, 0))
        for day in runs.days(days.start, days.end)
    }
    now = {day: count.total for day, count in counts.items()}
    earlier = _stored_totals(spark, store.period(days.start, days.end).sources)
    if not any(now.values()) and not days.allow_empty and set(earlier) != set(now):
        raise InputError(
            f"No rows are left for {periods.spans(now)}. Check the input and any filter. To "
            "record such a day as empty, give --allow-empty-days (in Python, allow_empty=True)."
        )
    if not days.replace:
        periods.check_not_less(earlier, now, days.allow_empty)
    for day in sorted(earlier):
        if now[day] < earlier[day]:
            log.warning(f"{day} goes from {earlier[day]:,} stored rows to {now[day]:,}.")
    return {d: count for d, count in counts.items() if now[d] or days.allow_empty or d in earlier}


def _stored_totals(spark: SparkSession, sources: Mapping[date, Source]) -> dict[date, int]:
    """Format version 1 counted no rows, so there the moments themselves are read."""
    totals = {d: count.total for d, s in sources.items() if (count := s.record.days[d])}
    if uncounted := {day: source for day, source in sources.items() if day not in totals}:
        sums = F.expr("sum(moments[0] + tally[0] + tally[1])")
        # Damaged files are what a rerun is there to mend.
        with suppress(GdsparkError, AnalysisException), translated():
            for day, rows in moments_of(spark, uncounted).groupBy("day").agg(sums).collect():
                totals[date.fromisoformat(day)] = int(rows)
    return totals
