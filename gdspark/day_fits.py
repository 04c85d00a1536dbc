"""Fitting a model on stored days."""

from collections.abc import Mapping
from datetime import date
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gdspark.core import sql
from gdspark.core.design import Design
from gdspark.core.settings import Settings
from gdspark.core.training import check_method
from gdspark.data.failures import translated
from gdspark.engine import grouping
from gdspark.engine.group_tasks import MOMENTS_COLUMNS
from gdspark.engine.scanner import needing_workers
from gdspark.errors import InputError
from gdspark.groups import GroupModel
from gdspark.mergeable import TableMoments
from gdspark.model import Model
from gdspark.storage import periods
from gdspark.storage.days import Record
from gdspark.storage.definitions import holds_text
from gdspark.storage.periods import Period, Source


def fitted(spark: SparkSession, period: Period, keywords: Mapping[str, Any]) -> Model | GroupModel:
    """One scan of the period's moments, of which there must be some."""
    sources = period.with_moments
    try:
        return _fitted(spark, sources, keywords)
    except InputError as error:
        # A file of the right size shows its damage only when Spark reads it.
        named = (day for day, s in sources.items() if s.run.folder.name in str(error))
        if faults := dict.fromkeys(named, "Spark finds a file there corrupt."):
            raise periods.damage(faults) from None
        raise


def _fitted(
    spark: SparkSession, sources: Mapping[date, Source], keywords: Mapping[str, Any]
) -> Model | GroupModel:
    records = {source.run.folder.name: source.record for source in sources.values()}
    newest = sources[max(sources)].record
    for record in records.values():
        check_alike(record, newest)
    layouts = list(dict.fromkeys(record.design for record in records.values()))
    design = reduce(Design.joined, layouts, newest.design)
    partial = moments_of(spark, sources).drop("day")
    if layouts[1:]:
        numbers = {layout: number for number, layout in enumerate(layouts)}
        pairs = (f"({sql.text(run)}, {numbers[record.design]})" for run, record in records.items())
        known = spark.sql(f"SELECT * FROM VALUES {', '.join(pairs)} AS runs(run, layout)")
        partial = partial.join(F.broadcast(known), "run")
    partial = partial.drop("run")
    if newest.by:
        settings = Settings.of(**keywords)
        check_method(design, settings, has_rows=False)
        by = tuple(name for name, _ in newest.by)
        return GroupModel.fitted(partial, design, settings, by, layouts)
    with translated(), needing_workers():
        (row,) = grouping.merged(partial.withColumn("k0", F.lit(0)), design, layouts).collect()
    own = {"weight": design.weight, "categorical": [f.name for f in design.features if f.levels]}
    others = {key: value for key, value in keywords.items() if key not in own}
    return TableMoments(grouping.summary_of(row, design), Settings.of(**own)).fit(**others)


def moments_of(spark: SparkSession, sources: Mapping[date, Source]) -> DataFrame:
    """These days' stored rows, each with its `day` as text and the name of its `run`."""
    by = next(iter(sources.values())).record.by
    schema = ", ".join([*(f"k{i} {kind}" for i, (_, kind) in enumerate(by)), MOMENTS_COLUMNS])
    folders = (source.run.moments_of(day).pattern for day, source in sources.items())
    path = "split(_metadata.file_path, '/')"
    run, day = f"element_at({path}, -4) AS run", f"right(element_at({path}, -2), 10) AS day"
    return spark.read.schema(schema).parquet(*folders).selectExpr("*", run, day)


def check_alike(stored: Record, new: Record, spelled: Mapping[str, object] | None = None) -> None:
    """`spelled` is the new definition as the user gave it, to show in place of its fingerprints."""
    stored.design.joined(new.design)
    advice = "Restore it, or store the days again in a new folder."
    if stored.by != new.by:
        raise InputError(
            f"The stored moments have other keys: by was {list(stored.by)} and is now "
            f"{list(new.by)}. {advice}"
        )
    for key in sorted({*stored.definition, *new.definition}):
        if (before := stored.definition.get(key)) != new.definition.get(key):
            was = "different" if holds_text(before) else repr(before)
            now = "" if spelled is None else f" and is now {spelled.get(key)!r}"
            raise InputError(
                f"The stored moments were made with other settings: {key} was {was}{now}. {advice}"
            )
