"""What every command that fits starts from: its rows, split into those to fit and the holdout."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING

import gdspark
from gdspark.app.deriving import definitions
from gdspark.app.meanings import check_definitions
from gdspark.app.options import Columns, Gates, Holdout, Publishing, Rows
from gdspark.app.rows import (
    DAY,
    Needs,
    label_and_features,
    open_input,
    prepare,
    spelled,
)
from gdspark.app.scoring import group_keys
from gdspark.core import sql
from gdspark.core.settings import Settings
from gdspark.data.source import Source
from gdspark.engine import plans, splits
from gdspark.errors import InputError, StorageError
from gdspark.storage import versions
from gdspark.storage.locations import Location, locate
from gdspark.storage.periods import Store

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from gdspark.app.config import Job
    from gdspark.data.table import Table
    from gdspark.groups import GroupModel
    from gdspark.model import Model


FOLD = "gdspark_fold"
_IDENTITY = "gdspark_identity"
_TO_REPLACE = "Run once without --max-worsening and --max-drift to replace it."


@dataclass(frozen=True)
class Task:
    """`rival` is the published model, loaded only if the new one must be compared with it.

    `empty` is set where the run is known to have no rows of its own.
    """

    rows: DataFrame
    holdout: DataFrame | None
    label: str
    features: tuple[str, ...]
    root: Location
    as_of: date
    rival: Model | GroupModel | None
    empty: bool = False


def plan(
    spark: SparkSession,
    job: Job,
    cleanup: ExitStack,
    by: tuple[str, ...] = (),
    folds: int | None = None,
) -> Task:
    """With `folds`, the rows have FOLD.

    Rows that are costly to read, and are read after the fit too, stay cached until `cleanup`.
    """
    table, rows, split = open_input(spark, job), job[Rows], job[Holdout]
    label, features = label_and_features(table, job[Columns])
    root, as_of = (
        locate(job[Publishing].output, spark),
        job[Publishing].as_of or model_date(rows.end),
    )
    needs = Needs.of_fit(label, features, job[Settings]) + Needs((), by, split.holdout_key)
    rival = rival_of(job, root, as_of)
    if rival is not None:
        with _comparing():
            needs += _needs_of_rival(job, table, rival, label)
    if (uri := job.given.get("moments")) and (
        night := Store(locate(uri, spark)).latest_with_moments()
    ):
        needs += Needs.remembering(night.design)
    shuffled, identity = False, [_IDENTITY]
    if split.holdout_key or not (split.holdout or folds is not None):
        frame = prepare(table, rows, needs)
        identity = list(map(sql.name, spelled(table, rows, split.holdout_key)))
    elif place := splits.place_in_files(table.frame, job[Source].input):
        frame = prepare(table, rows, needs, carried={_IDENTITY: place})
        # Each night's file may have the same name, and list the same stores in the same order.
        identity += [DAY] if rows.date_column else []
    else:
        frame = prepare(table, rows, needs, carried={_IDENTITY: splits.content(table.frame)})
        frame, shuffled = splits.told_apart(frame, _IDENTITY), True
    again = job[Publishing].report or split.holdout
    if again and job[Settings].cache is not False and (shuffled or plans.reading(frame).costly):
        frame = plans.cached(frame, cleanup)
    if folds is not None:
        frame = frame.selectExpr("*", f"{splits.fold(identity, split.seed, folds)} AS {FOLD}")
    if not split.holdout:
        return Task(frame, None, label, features, root, as_of, rival)
    held = splits.held_out(identity, split.seed, split.holdout)
    return Task(
        frame.where(f"NOT ({held})"), frame.where(held), label, features, root, as_of, rival
    )


def model_date(end: date | None) -> date:
    """A window in the past dates its model, so that a backfill never displaces today's."""
    today = datetime.now(UTC).date()
    return min(today, end - timedelta(days=1)) if end else today


def rival_of(job: Job, root: Location, as_of: date) -> Model | GroupModel | None:
    """The model that was current on `as_of`, if a gate asks for it."""
    gates = job[Gates]
    if gates.max_worsening is None and gates.max_drift is None:
        return None
    try:
        folder = versions.published(root, as_of)
    except StorageError as error:
        raise StorageError(f"{error} {_TO_REPLACE}") from None
    rival: Model | GroupModel | None = gdspark.load(folder.uri) if folder else None
    return rival


def _needs_of_rival(job: Job, table: Table, rival: Model | GroupModel, label: str) -> Needs:
    if rival.design.label.lower() != label.lower():
        raise InputError(f"It predicts {rival.design.label!r}, not {label!r}.")
    if job[Gates].max_drift is not None and group_keys(rival):
        raise InputError("It has coefficients for each group.")
    needs = Needs.of_model(rival.design, group_keys(rival), label=True)
    spelled(table, job[Rows], needs.numeric + needs.text)
    check_definitions(definitions(table, job[Rows]), needs.known)
    return needs


@contextmanager
def _comparing() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"The published model cannot be compared with this one. {error} {_TO_REPLACE}"
        ) from None
