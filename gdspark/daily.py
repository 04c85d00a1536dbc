"""Incremental refits: store each day's moments once, and fit on any run of days."""

import logging
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gdspark.day_fits import fitted
from gdspark.day_sums import Days, summed
from gdspark.errors import InputError, SettingsError
from gdspark.groups import GroupModel
from gdspark.model import Model
from gdspark.saving import Uri
from gdspark.scanning import Names
from gdspark.storage.locations import locate
from gdspark.storage.periods import Store, damage, spans

log = logging.getLogger("gdspark")


def store_days(
    df: DataFrame,
    label: str,
    features: Names,
    *,
    day: str,
    start: date,
    end: date,
    uri: Uri,
    by: Names = (),
    definition: Mapping[str, object] | None = None,
    allow_empty: bool = False,
    replace: bool = False,
    **keywords: Any,
) -> None:
    """Store, or replace, the moments of each day of [start, end). One pass.

    `day` is a date or timestamp column; a timestamp's day is its day in UTC. `definition` is any
    JSON that says how the rows were made: a store that holds another is refused. `allow_empty`
    records a day with no rows as empty, and `replace` lets a day lose some of its stored rows.
    """
    store = Store(locate(uri, df.sparkSession))
    days = Days(day, _day("start", start), _day("end", end), allow_empty, replace)
    run, record = summed(store, days, df, label, features, by, definition or {}, keywords)
    run.finish(record)


def fit_days(
    spark: SparkSession,
    uri: Uri,
    *,
    start: date | None = None,
    end: date,
    allow_missing: bool = False,
    **keywords: Any,
) -> Model | GroupModel:
    """Fit on the stored days of [start, end), by default from the first. Reads no input rows."""
    store = Store(locate(uri, spark))
    period = store.period(start and _day("start", start), _day("end", end))
    if period.damaged:
        raise damage(period.damaged)
    if not period.with_moments:
        raise InputError(f"{store.root} holds no rows from {start or 'the start'} up to {end}.")
    if period.missing and not allow_missing:
        raise InputError(
            f"No moments are stored for {spans(period.missing)}. Store those days, with "
            "allow_empty=True if one has no rows, or fit with allow_missing=True."
        )
    if period.biased:
        log.warning(period.objection(allow_missing=True))
    return fitted(spark, period, keywords)


def _day(name: str, bound: object) -> date:
    """A scheduler's bounds are often datetimes at midnight."""
    if isinstance(bound, datetime):
        moment = bound.astimezone(UTC) if bound.tzinfo else bound
        if moment.time() != time.min:
            raise SettingsError(f"{name} is {bound}, which is within a UTC day. Give a date.")
        return moment.date()
    if not isinstance(bound, date):
        raise SettingsError(f"{name} is {bound!r}; use a datetime.date.")
    return bound
