"""What a DataFrame's plan says about the cost of reading it again, and caching where it pays."""

import logging
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

log = logging.getLogger("gdspark")
_CHEAP_NODE = re.compile(
    r"[ :+-]*(Project|Filter|Range|LocalRelation|InMemoryRelation|Union"
    r"|Relation .*\b(parquet|orc)$)"
)
_FILTER = re.compile(r"^[ :+-]*Filter ", re.MULTILINE)
SMALL_BYTES = 2**20


@dataclass(frozen=True)
class Reading:
    """`costly`: more than a scan of columnar files or of a cache. `small`: one task's work.

    `whole`: no filter drops rows from the scan, so their count shows what it costs.
    """

    costly: bool
    small: bool
    whole: bool = False


def is_classic(df: DataFrame) -> bool:
    """Whether there is a JVM to talk to, which Spark Connect lacks."""
    return not type(df).__module__.startswith("pyspark.sql.connect")


def is_local(df: DataFrame) -> bool:
    return is_classic(df) and str(df.sparkSession.sparkContext.master).partition("[")[0] == "local"


def shares_python(df: DataFrame) -> bool:
    """Whether the workers are on this machine and in this environment, so have its packages."""
    found = is_local(df) and shutil.which(df.sparkSession.sparkContext.pythonExec)
    return bool(found and Path(found).parent == Path(sys.executable).parent)


def cores(df: DataFrame) -> float:
    """Infinity where that is not known."""
    return df.sparkSession.sparkContext.defaultParallelism if is_classic(df) else float("inf")


def reading(df: DataFrame) -> Reading:
    """What it takes to read `df`. Spark Connect does not say, which counts as neither."""
    if not is_classic(df):
        return Reading(costly=False, small=False)
    plan = df._jdf.queryExecution().optimizedPlan()
    text, cached, _ = plan.treeString().partition("InMemoryRelation")
    costly = (
        not plan.deterministic()
        or re.search(r"UDF|regexp|RLIKE|json", text)
        or not all(map(_CHEAP_NODE.match, (text + cached).splitlines()))
    )
    if costly:
        return Reading(costly=True, small=False)
    size, files = int(str(plan.stats().sizeInBytes())), 0 if cached else len(df._jdf.inputFiles())
    scattered = files > 32 and size < files * SMALL_BYTES
    small = not scattered and size < SMALL_BYTES
    return Reading(costly=scattered, small=small, whole=not _FILTER.search(text))


def cached(frame: DataFrame, cleanup: ExitStack) -> DataFrame:
    """`frame`, kept until `cleanup` closes, unless it is already kept or the platform refuses."""
    try:
        if frame.storageLevel == StorageLevel.NONE:
            cleanup.callback(frame.persist(StorageLevel.MEMORY_AND_DISK).unpersist)
    except PySparkException as error:
        log.info("Each pass will read the source, as the session refuses to persist: %s", error)
    return frame


def planned_once(frame: DataFrame) -> DataFrame:
    """Without adaptive execution, which only adds planning time to a sum over a plain scan."""
    settings = {"spark.sql.adaptive.enabled": "false"}
    return with_settings(frame, settings) if is_classic(frame) else frame


def with_settings(frame: DataFrame, settings: Mapping[str, str]) -> DataFrame:
    """`frame` in a private copy of its classic session, so that the caller's stays as it is."""
    copy = frame._jdf.sparkSession().cloneSession()
    for key, value in settings.items():
        copy.conf().set(key, value)
    return of_plan(frame, copy, frame._jdf.queryExecution().analyzed())


@contextmanager
def in_session(frame: DataFrame) -> Iterator[None]:
    """Have the RDD work of this thread follow the settings of `frame`'s classic session.

    Spark does this itself only for a DataFrame's own actions. An RDD's tasks would otherwise
    parse times, for one, by the defaults, and leave the result in any cache that they fill.
    """
    jvm, session = frame.sparkSession._jvm, frame._jdf.sparkSession()
    context, sessions = session.sparkContext(), getattr(jvm, "org.apache.spark.sql.SparkSession")
    # Whole maps are passed, since a call to the JVM for each setting would slow every pass.
    every = session.conf().getAll()
    converters = getattr(jvm, "scala.collection.JavaConverters")
    settings = getattr(jvm, "java.util.HashMap")(converters.mapAsJavaMap(every))
    for key in every.keys().mkString("\n").split("\n"):
        # As Spark does. The others are Hadoop's, and may be credentials.
        if not key.startswith("spark"):
            settings.remove(key)
    active, before = sessions.getActiveSession(), context.getLocalProperties()
    properties = before.clone()
    properties.putAll(settings)
    try:
        sessions.setActiveSession(session)
        context.setLocalProperties(properties)
        yield
    finally:
        context.setLocalProperties(before)
        sessions.setActiveSession(active.get() if active.isDefined() else None)


def of_plan(like: DataFrame, session: Any, plan: Any) -> DataFrame:
    dataset = getattr(like.sparkSession._jvm, like._jdf.getClass().getName())
    return DataFrame(dataset.ofRows(session, plan), like.sparkSession)
