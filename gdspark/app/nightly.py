"""`train --moments`: add this run's days to the store, and publish what they change."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from gdspark.app.measuring import measure
from gdspark.app.options import Holdout, Rows, Training
from gdspark.app.outcomes import Failure
from gdspark.app.publishing import conclude, judge, keeping_history, released
from gdspark.app.rows import DAY
from gdspark.app.training import Task, model_date, rival_of
from gdspark.core.fingerprints import fingerprint
from gdspark.core.settings import Settings
from gdspark.data.failures import translated
from gdspark.day_fits import fitted
from gdspark.day_sums import Days, summed
from gdspark.errors import StorageError
from gdspark.storage.locations import locate
from gdspark.storage.periods import Period, Source, Store, first_day, spans
from gdspark.storage.results import from_settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from gdspark.app.config import Job
    from gdspark.app.record import Run
    from gdspark.groups import GroupModel
    from gdspark.model import Model


log = logging.getLogger("gdspark")


@dataclass(frozen=True)
class Night:
    """One run of the job. `keywords` are those of the fit."""

    spark: SparkSession
    job: Job
    run: Run
    task: Task
    keywords: Mapping[str, Any]

    def fit(self, period: Period) -> Model | GroupModel:
        with keeping_history(self.job, self.run, self.task), self.run.timed("fit"):
            return released(fitted(self.spark, period, self.keywords), self.run)


def add_days(night: Night, uri: str) -> str:
    """Days count once they pass the gates. A model is published once its days are all there."""
    training, store = night.job[Training], Store(locate(uri, night.spark))
    if training.accept_old_split:
        store.accept_old_split()
    with night.run.timed("fit"):
        new = _summed(night, store)
    if not any(count and count.total for count in new.record.days.values()):
        night = replace(night, task=replace(night.task, holdout=None, empty=True))
    start, end = first_day(new.run.end, training.window_days), new.run.end
    reasons, published = [], None
    try:
        period = store.period(start, end, new)
        judged = not night.task.empty and period.sound().with_moments
        if training.accept_days or not judged:
            new.run.finish(new.record)
        if judged and (reason := _judged(night, new, period)):
            reasons, published = [reason], period
    finally:
        with suppress(StorageError):
            if new.run.read() is None:
                new.run.folder.delete()
    length, allow_missing, newest = training.window_days, training.allow_missing_days, end
    for period in store.outdated(new, length, allow_missing, published):
        reasons.append(_refreshed(night, period))
        newest = period.end
    if published is None and (objection := store.period(start, end).objection(allow_missing)):
        raise type(objection)(f"{objection} {_stored(new)}")
    last = store.last_period(end, length)
    if newest < last.end and (first_day(last.end, length) or date.min) < end:
        why = last.objection(allow_missing) or "It has other settings, so run its own day again."
        log.warning("The model of the last stored day does not have these days yet. %s", why)
    if not reasons:
        print(reason := f"{_stored(new)} There are no rows to fit a model on yet.")
        return reason
    return " ".join(dict.fromkeys(reasons))


def _summed(night: Night, store: Store) -> Source:
    task, job = night.task, night.job
    training, rows, split = job[Training], job[Rows], job[Holdout]
    assert rows.start and rows.end
    definition = {
        "filter": rows.filter,
        "derive": list(rows.derive),
        "date_column": rows.date_column,
        "holdout": [split.holdout, split.seed, *split.holdout_key] if split.holdout else None,
    }
    held: dict[date, int] = {}
    if task.holdout is not None:
        with translated():
            held = {row[DAY]: row["count"] for row in task.holdout.groupBy(DAY).count().collect()}
    days = Days(
        DAY,
        rows.start,
        rows.end,
        training.allow_empty_days,
        training.replace,
        held,
        training.accept_days,
    )
    run, record = summed(
        store, days, task.rows, task.label, task.features, training.by, definition, night.keywords
    )
    fit = [training.window_days, from_settings(replace(job[Settings], cache=None))]
    return Source(run, replace(record, as_of=task.as_of, fit=fingerprint(json.dumps(fit))))


def _judged(night: Night, new: Source, period: Period) -> str | None:
    """Judge the new days by the model that they make, and publish that if its period is whole."""
    job, run, task, training = night.job, night.run, night.task, night.job[Training]
    model = night.fit(period.sound())
    whole = period.objection(training.allow_missing_days) is None
    if whole:
        print(model.summary())
    days = {day: count.rows for day, count in new.record.days.items() if count and count.total}
    evidence = measure(job, run, task, model, days)
    failure = judge(job, model, evidence)
    if failure is None and not training.accept_days:
        new.run.finish(new.record)
    if failure is not None:
        outcome = _stored(new)
        if not training.accept_days:
            outcome = f"Nothing was stored for {spans(days)}; --accept-days would store it."
        failure = Failure(failure.status, f"{failure.reason} {outcome}")
    return conclude(job, run, task, model, evidence, failure) if whole or failure else None


def _refreshed(night: Night, period: Period) -> str:
    """Publish a period that other runs' days are in too, under the date of its last day's model."""
    job, task, run = night.job, night.task, night.run
    last = period.sources.get(period.end - timedelta(days=1))
    chosen = last.record.as_of if last and last.run.end == period.end else None
    as_of = chosen or model_date(period.end)
    if period.end != job[Rows].end:
        print(f"These days change the model as of {as_of}, which is fitted again.")
    # run.json goes on describing the run's own version, if it has one.
    if "version" in run.details:
        run = replace(run, details=run.details | {"version": None}, counts={}, metrics={})
    task = replace(task, as_of=as_of, rival=rival_of(job, task.root, as_of))
    try:
        model = replace(night, run=run, task=task).fit(period)
        evidence = measure(job, run, task, model)
        if failure := judge(job, model, evidence):
            said = f"This run has stored its days. For the model as of {as_of}: {failure.reason}"
            failure = Failure(failure.status, said)
        return conclude(job, run, task, model, evidence, failure)
    finally:
        night.run.draft_record = run.draft_record
        if run is not night.run:
            night.run.details["later_version"] = run.details["version"]


def _stored(new: Source) -> str:
    return f"This run has stored {spans(new.record.days)}."
