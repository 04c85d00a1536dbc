"""What every command that fits starts from: its rows, split into those to fit and the holdout."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING

import gdspark
from gdspark.app.options import Columns, Gates, Holdout, Publishing, Rows
from gdspark.app.rows import Needs, label_and_features, open_input, prepare, spelled
from gdspark.app.scoring import group_keys
from gdspark.core.settings import Settings
from gdspark.engine import plans
from gdspark.engine.splits import uniform
from gdspark.errors import InputError
from gdspark.storage import versions
from gdspark.storage.locations import Location, locate

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from gdspark.app.config import Job
    from gdspark.data.table import Table
    from gdspark.groups import GroupModel
    from gdspark.model import Model


@dataclass(frozen=True)
class Task:
    """`rival` is the published model, loaded only if the new one must be compared with it."""

    rows: DataFrame
    holdout: DataFrame | None
    label: str
    features: tuple[str, ...]
    root: Location
    as_of: date
    rival: Model | GroupModel | None


def plan(spark: SparkSession, job: Job, cleanup: ExitStack, by: tuple[str, ...] = ()) -> Task:
    """Rows that are costly to read, and are read after the fit too, stay cached until `cleanup`."""
    table, rows, split = open_input(spark, job), job[Rows], job[Holdout]
    label, features = label_and_features(table, job[Columns])
    root, as_of = locate(job[Publishing].output, spark), _as_of(job)
    needs = Needs.of_fit(label, features, job[Settings]) + Needs((), by, split.holdout_key)
    rival = None
    if job[Gates].max_worsening is not None and (folder := versions.published(root, as_of)):
        rival = gdspark.load(folder.uri)
        needs += _needs_of_rival(table, rows, rival, label)
    frame = prepare(table, rows, needs)
    again = job[Publishing].report or split.holdout
    if again and job[Settings].cache is not False and plans.reading(frame).costly:
        frame = plans.cached(frame, cleanup)
    if not split.holdout:
        return Task(frame, None, label, features, root, as_of, rival)
    key = spelled(table, rows, split.holdout_key or (*features, label, *by))
    held = f"{uniform(key, split.seed)} < {split.holdout!r}D"
    return Task(
        frame.where(f"NOT ({held})"), frame.where(held), label, features, root, as_of, rival
    )


def _as_of(job: Job) -> date:
    """A window in the past dates its model, so that a backfill never displaces today's."""
    today, end = datetime.now(UTC).date(), job[Rows].end
    return job[Publishing].as_of or (min(today, end - timedelta(days=1)) if end else today)


def _needs_of_rival(table: Table, rows: Rows, rival: Model | GroupModel, label: str) -> Needs:
    needs = Needs.of_model(rival.design, group_keys(rival), label=True)
    try:
        if rival.design.label.lower() != label.lower():
            raise InputError(f"It predicts {rival.design.label!r}, not {label!r}.")
        spelled(table, rows, needs.numeric + needs.text)
    except InputError as error:
        raise InputError(
            f"The published model cannot be compared with this one. {error} "
            "Run once without --max-worsening to replace it."
        ) from None
    return needs
