"""The commands that fit a model and publish it."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import gdspark
from gdspark.app.measuring import measure
from gdspark.app.options import Penalties, Training
from gdspark.app.progress import progress
from gdspark.app.publishing import conclude, judge, keeping_history, released
from gdspark.app.training import FOLD, Task, plan
from gdspark.core.settings import Settings
from gdspark.errors import SettingsError
from gdspark.storage import versions
from gdspark.storage.locations import locate

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from gdspark.app.config import Job
    from gdspark.app.record import Run
    from gdspark.groups import GroupModel
    from gdspark.model import Model


def train(spark: SparkSession, job: Job, run: Run) -> str:
    training = job[Training]
    with run.timed("read"):
        task = plan(spark, job, run.cleanup, training.by)
    keywords = {**job.keywords, **_warm_start(spark, job, task)}
    if training.moments:
        from gdspark.app.nightly import Night, add_days

        return add_days(Night(spark, job, run, task, keywords), training.moments)
    with keeping_history(job, run, task), run.timed("fit"):
        model = released(_fit(job, task, keywords), run)
    print(model.summary())
    evidence = measure(job, run, task, model)
    return conclude(job, run, task, model, evidence, judge(job, model, evidence))


def cross_validate(spark: SparkSession, job: Job, run: Run) -> str:
    with run.timed("read"):
        task = plan(spark, job, run.cleanup, folds=job[Penalties].folds)
    keywords = {**job.keywords, **asdict(job[Penalties]), "folds": FOLD}
    with keeping_history(job, run, task), run.timed("fit"):
        result = gdspark.cross_validate(task.rows, task.label, task.features, **keywords)
    model = result.model
    print(result.summary(), model.summary(), sep="\n\n")
    run.metrics["cross_validation"] = {k: getattr(result.best, k) for k in ("l1", "l2", "rmse")}
    evidence = measure(job, run, task, model)
    return conclude(job, run, task, model, evidence, judge(job, model, evidence), result)


def _fit(job: Job, task: Task, keywords: dict[str, Any]) -> Model | GroupModel:
    by, settings = job[Training].by, job[Settings]
    if by:
        return gdspark.fit_groups(task.rows, task.label, task.features, by, **keywords)
    with progress(settings.max_iterations if settings.tolerance == 0 else None) as report:
        return gdspark.fit(task.rows, task.label, task.features, progress=report, **keywords)


def _warm_start(spark: SparkSession, job: Job, task: Task) -> dict[str, Any]:
    uri = job[Training].warm_start
    if uri is None:
        return {}
    # A nightly job that starts from its own last model has none on the first night.
    if locate(uri, spark) == task.root:
        folder = versions.published(task.root, task.as_of)
        if folder is None:
            print("There is no earlier model to start from, so descent starts at 0.")
            return {}
        uri = folder.uri
    model = gdspark.load(uri)
    if not isinstance(model, gdspark.Model):
        raise SettingsError("--warm-start names a model by group. It needs a single model.")
    return {"initial": model}
