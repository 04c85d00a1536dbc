"""The functions that users call. Each one only wires the other packages together."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from gdspark.core.descent import Progress
from gdspark.core.objective import Frame, Penalty
from gdspark.core.settings import Settings
from gdspark.core.training import check_method, pose, starting_theta, train
from gdspark.data.failures import translated
from gdspark.engine import grouping
from gdspark.errors import SettingsError, StorageError
from gdspark.groups import GroupModel
from gdspark.keys import group_keys
from gdspark.mergeable import TableMoments
from gdspark.model import Model, split_warm_start
from gdspark.saving import Uri
from gdspark.scanning import Names, scanning, surveyed
from gdspark.storage import documents, results, versions
from gdspark.storage.locations import active_session, locate


def fit(
    df: DataFrame, label: str, features: Names, *, progress: Progress | None = None, **keywords: Any
) -> Model:
    """Fit `label` on `features` by gradient descent: a summary pass, then a pass an iteration.

    The keywords are the fields of `Settings`; `initial` may also be a model to start from.
    `progress(iteration, cost)` is called after each iteration.
    """
    warm = split_warm_start(keywords)
    settings = Settings.of(**keywords)
    with scanning(df, label, features, settings) as scanner:
        check_method(scanner.design, settings, has_rows=True)
        summary = scanner.summary(settings.missing)
        problem = replace(pose(summary, settings, scanner.total), pilot=scanner.pilot)
        return Model.of(train(summary, problem, scanner.total, warm, progress), scanner.passes)


def cost(
    df: DataFrame, label: str, features: Names, theta: Sequence[float], **keywords: Any
) -> float:
    """Squared-loss J at θ, with any penalties. θ is the intercept, then each term. Two passes."""
    settings = Settings.of(**keywords | {"initial": theta})
    if settings.loss != "squared" or settings.initial is None:
        raise SettingsError("cost takes a θ and squared loss.")
    with scanning(df, label, features, settings) as scanner:
        summary = scanner.summary(settings.missing)
        held = summary.design.held(summary.moments.mean[:-1], settings.intercept)
        frame = Frame.of(summary.moments, settings.intercept, centred=False)
        penalty = Penalty.standardised(summary.moments, settings.l1, settings.l2)
        objective = penalty.added_to(frame.from_rows(scanner.total))
        return objective(np.asarray(starting_theta(summary.design, settings, held))).cost


def moments(df: DataFrame, label: str, features: Names, **keywords: Any) -> TableMoments:
    """The moments of `df`, which add to others and fit without the rows. One pass."""
    settings = Settings.of(**keywords)
    with scanning(df, label, features, replace(settings, one_pass=True)) as scanner:
        check_method(scanner.design, settings, has_rows=False)
        return TableMoments(scanner.summary(settings.missing), settings)


def fit_groups(
    df: DataFrame, label: str, features: Names, by: Names, **keywords: Any
) -> GroupModel:
    """A model for each value of the `by` columns. One pass."""
    settings = Settings.of(**keywords)
    names, keys = group_keys(df, by)
    if not names:
        raise SettingsError("by is empty. Name the columns that make a group.")
    frame, design = surveyed(df, label, features, settings, keys)
    check_method(design, settings, has_rows=False)
    with translated():
        return GroupModel.fitted(grouping.partial_moments(frame, design), design, settings, names)


def load(uri: Uri, as_of: date | None = None) -> Any:
    """The Model, GroupModel or TableMoments last saved in the folder `uri`, or that was current
    on `as_of`. `uri` may also be a model's own JSON file. A local Model needs no JVM.
    """
    file = root = locate(uri)
    if folder := versions.published(root, as_of):
        file = folder / documents.MODEL_FILE
    elif as_of or not root.name.endswith(".json") or not root.exists():
        raise StorageError(f"No model is published in {root}{f' up to {as_of}' if as_of else ''}.")
    with documents.reading(file) as (kind, content):
        if kind == "model":
            return results.to_fit(content, Model)
        if kind == "moments":
            summary = results.to_summary(content["summary"])
            return TableMoments(summary, results.to_settings(content["settings"]))
        if kind != "groups":
            raise ValueError(f"its format is {kind!r}")
        if not folder or not (spark := active_session()):
            raise StorageError("A model per group loads from its folder, with a Spark session.")
        return GroupModel.read(spark, folder, content)
