import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        # Tests run thousands of tiny jobs, which the optimising compiler only slows down. Without
        # it the JVM keeps just 48 MB of compiled code, and would compile Spark over and over.
        .config(
            "spark.driver.extraJavaOptions",
            "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m -XX:+UseSerialGC",
        )
        .getOrCreate()
    )
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def reference():
    folder = Path(__file__).resolve().parents[2] / "shared" / "reference"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("the outside data with known answers is not at ../shared/reference")
    return folder


@pytest.fixture(params=["sql", "arrow"])
def path(request, monkeypatch):
    """Run the test on each path, whatever the data's width, and keep the data's partitions."""
    from gdspark.engine import aggregates, plans, scanner

    monkeypatch.setattr(scanner, "SQL_WIDTH", 100 if request.param == "sql" else -1)
    monkeypatch.setattr(aggregates, "ONE_TASK_ROWS", 0)
    monkeypatch.setattr(plans, "SMALL_BYTES", 0)
    return request.param


@pytest.fixture
def conf(spark):
    """Sets session settings for one test."""
    before = {}

    def change(key, value):
        before.setdefault(key, spark.conf.get(key))
        spark.conf.set(key, value)

    yield change
    for key, value in before.items():
        spark.conf.set(key, value)
