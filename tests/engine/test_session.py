"""A fit follows the caller's session, and copes with what the session or machine withholds."""

import os
import subprocess
import sys

import pytest
from pyspark.sql.conf import RuntimeConfig

import gdspark
from gdspark.core import sessions
from gdspark.engine import tasks

FEATURES = [f"x{j}" for j in range(13)]
# Only the legacy parser reads a time with something after it.
PARSED = "to_timestamp(IF(id % 2 = 0, '2024-03-01', '2024-03-01 x'), 'yyyy-MM-dd') IS NOT NULL"
# Only under this setting does a map take a key twice.
MAPPED = "size(map(id % 2, 1, id % 3, 2)) > 0"
SETTINGS = [
    ("spark.sql.legacy.timeParserPolicy", "LEGACY", PARSED),
    ("spark.sql.mapKeyDedupPolicy", "LAST_WIN", MAPPED),
]


def thirteen(spark, rows=200):
    columns = [f"hash(id, {j}) / 2e9 AS {name}" for j, name in enumerate(FEATURES)]
    return spark.range(0, rows, 1, 2).selectExpr("id", "sin(id) AS y", *columns)


@pytest.mark.parametrize(("key", "value", "condition"), SETTINGS, ids=["times", "maps"])
def test_settings_hold_on_the_arrow_path_and_in_a_cache_that_it_fills(spark, key, value, condition):
    session = spark.newSession()
    session.conf.set(key, value)
    session.conf.set("spark.sql.ansi.enabled", "false")
    df = thirteen(session).where(condition).cache()
    assert gdspark.fit(df, "y", FEATURES).rows_used == df.count() == 200
    df.unpersist(blocking=True)
    assert spark.sparkContext.getLocalProperty(key) is None


@pytest.mark.slow
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("key", "value", "condition"), SETTINGS, ids=["times", "maps"])
def test_settings_hold_on_every_other_path(spark, conf, key, value, condition, shuffled):
    conf(key, value)
    conf("spark.sql.ansi.enabled", "false")
    df = thirteen(spark).where(condition).selectExpr("*", "id % 2 AS g")
    df = df.repartition(2, "g") if shuffled else df
    assert gdspark.fit(df, "y", "x0").rows_used == 200
    assert gdspark.moments(df, "y", FEATURES).rows_used == 200
    assert gdspark.fit_groups(df, "y", "x0", by="g", cache=False).rows.used == 200
    assert gdspark.cross_validate(df, "y", "x0").model.rows_used == 200


def test_a_session_that_refuses_to_show_its_settings(spark, conf, monkeypatch):
    def refuse(self, key, *default):
        raise RuntimeError(f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available.")

    conf("spark.sql.session.timeZone", "Asia/Tokyo")
    df = spark.range(4).selectExpr("timestamp_seconds(id * 86400) AS t", "2 * id AS y")
    with monkeypatch.context() as patch:
        patch.setattr(RuntimeConfig, "get", refuse)
        assert sessions.setting(spark, "spark.sql.caseSensitive", "false") == "false"
        assert sessions.time_zone(spark) == "Asia/Tokyo"
        assert gdspark.fit(df, "y", "t").coefficients["t"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("condition", "later"), [("id % 200 = 0", 4), ("id < 40000", 4), (None, 1)]
)
def test_later_passes_take_one_task_only_if_the_scan_is_small(spark, condition, later):
    context, tracker = spark.sparkContext, spark.sparkContext.statusTracker()
    df = spark.range(0, 8_000_000 if condition else 90_000, 1, 4)
    df = df.selectExpr("id", "sin(id) AS x", "cos(id) AS y").where(condition or "true")
    context.setLocalProperty("spark.jobGroup.id", group := f"passes where {condition}")
    try:
        gdspark.fit(df, "y", "x")
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
    spark._jsc.sc().listenerBus().waitUntilEmpty()
    last = tracker.getJobInfo(max(tracker.getJobIdsForGroup(group)))
    assert tracker.getStageInfo(min(last.stageIds)).numTasks == later


@pytest.mark.parametrize("short_from_the_start", [True, False])
def test_blocks_go_to_sparks_cache_when_the_disk_is_short(spark, monkeypatch, short_from_the_start):
    if short_from_the_start:
        monkeypatch.setattr(tasks, "SPARE_BYTES", 2**70)
    else:
        # As `stored` does when it runs out of room: the blocks pass, and no file is left.
        monkeypatch.setattr("gdspark.engine.arrow.Path.exists", lambda self: False)

    def kept():
        return spark._jsc.getPersistentRDDs().size()

    before, seen = kept(), []
    gdspark.fit(thirteen(spark), "y", FEATURES, cache=True, progress=lambda *_: seen.append(kept()))
    assert (seen, kept()) == ([before + 1], before)


@pytest.mark.slow
@pytest.mark.parametrize("cores", [2, 4])
def test_the_widest_design_fits_a_heap_of_one_gigabyte(tmp_path, cores):
    script = """
import gdspark
from pyspark.sql import SparkSession

rows = SparkSession.builder.getOrCreate().range(0, 5000, 1, 8)
df = rows.selectExpr("transform(sequence(1, 4096), j -> hash(id, j) / 2e9) AS v")
model = gdspark.fit(df.selectExpr("v", "1 + 2 * v[0] AS y"), "y", "v")
assert abs(model.theta[:3] - [1, 2, 0]).max() < 1e-9
"""
    options = f"--master local[{cores}] --driver-memory 1g --conf spark.ui.enabled=false"
    options += " --driver-java-options -XX:+ExitOnOutOfMemoryError"
    env = os.environ | {"PYSPARK_SUBMIT_ARGS": f"{options} pyspark-shell"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True, timeout=300)
