"""The job's Spark session: the caller's if there is one, or else one made when first needed."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gdspark.app import logs
from gdspark.app.memory import heap
from gdspark.app.outcomes import Failure, Status
from gdspark.storage.locations import Location, active_session, locate, scheme

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Each of these can make a path with no scheme mean something other than this machine's disk.
_SPARK_ENVIRONMENT = (
    "PYSPARK_GATEWAY_PORT", "PYSPARK_SUBMIT_ARGS", "SPARK_REMOTE", "SPARK_HOME", "SPARK_CONF_DIR",
    "HADOOP_CONF_DIR", "YARN_CONF_DIR",
)  # fmt: skip
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # Spark would list each of a thousand folders in a task of its own.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "32",
    # There is one session, so it needs no class loader of its own.
    "spark.sql.artifact.isolation.enabled": "false",
}


@dataclass
class Session:
    """`preload` names modules to import while the JVM starts. None of them may import pyspark."""

    name: str
    verbose: bool = False
    catalog: bool = False
    preload: Sequence[str] = ()
    _made: SparkSession | None = None
    _failure: Failure | None = None

    def get(self) -> SparkSession:
        if self._failure is not None:
            raise self._failure
        if existing := active_session():
            return existing
        from pyspark import SparkContext

        # A session on the caller's context cannot be stopped without stopping that.
        borrowed = SparkContext._active_spark_context is not None
        # The delay lets the JVM's process be forked first: forking beside an import can hang.
        imports = threading.Timer(0.2, lambda: [importlib.import_module(m) for m in self.preload])
        try:
            spark = self._make(imports)
        except Failure as failure:
            self._failure = failure
            raise
        self._made = None if borrowed else spark
        return spark

    def locate(self, uri: str) -> Location:
        """Start the session only if it could change what `uri` means."""
        configured = any(name in os.environ for name in _SPARK_ENVIRONMENT)
        needed = scheme(uri) != "file" and (scheme(uri) is not None or configured)
        return locate(uri, self.get() if needed and self._failure is None else None)

    def close(self) -> None:
        if self._made is not None:
            # The JVM may be gone already, and the run's outcome is settled.
            with suppress(Exception), logs.hiding_traces():
                self._made.stop()

    def _make(self, imports: threading.Thread) -> SparkSession:
        from pyspark import SparkConf
        from pyspark.sql import SparkSession

        imports.start()
        try:
            if "SPARK_REMOTE" in os.environ:
                return SparkSession.builder.getOrCreate()
            _start_jvm(self.verbose)
            # Only now are the settings of spark-submit and spark-defaults.conf visible.
            conf = SparkConf()
            local = conf.get("spark.master", "local").partition("[")[0] == "local"
            for key, value in self._defaults(local).items():
                conf.setIfMissing(key, value)
            if local:
                os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            if conf.get("spark.app.name", "pyspark-shell") == "pyspark-shell":
                conf.setAppName(f"gdspark {self.name}")
            return SparkSession.builder.config(conf=conf).getOrCreate()
        finally:
            imports.join()

    def _defaults(self, local: bool) -> dict[str, str]:
        # Spark 4 would otherwise refuse --encoding cp1252, which Excel on Windows writes.
        defaults = {"spark.sql.legacy.javaCharsets": "true", **(_LOCAL_DEFAULTS if local else {})}
        if local and not self.verbose:
            defaults["spark.log.level"] = "OFF"
        if self.catalog:
            # As in Spark's own shells. A new in-memory catalog would have no tables.
            defaults["spark.sql.catalogImplementation"] = "hive"
        return defaults


def _start_jvm(verbose: bool) -> None:
    """Under spark-submit this only connects. Otherwise the JVM never writes to the screen."""
    from pyspark import SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    if SparkContext._gateway is not None:
        return
    # Spark gives these the lowest rank, below every setting of the user's.
    os.environ.setdefault("SPARK_DRIVER_MEMORY", heap())
    with (
        tempfile.TemporaryFile("a+", errors="replace") as log,
        logs.relayed() if verbose else nullcontext(log) as output,
    ):
        try:
            gateway = launch_gateway(popen_kwargs={"stdout": output, "stderr": output})  # type: ignore[no-untyped-call]
        except PySparkRuntimeError:
            log.seek(0)
            said = [line.strip() for line in log if not line.startswith(("\tat ", "WARNING"))]
            raise Failure(
                Status.SPARK_FAILED,
                f"Spark did not start: {' '.join(said[-2:]) or 'its JVM exited'}. "
                "It needs Java 17 or later, on PATH or at JAVA_HOME.",
            ) from None
    SparkContext._ensure_initialized(gateway=gateway)
