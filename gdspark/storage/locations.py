"""From a path or URI to the Location that can reach it."""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING

from gdspark.core.messages import redacted
from gdspark.core.sessions import has_jvm, setting
from gdspark.errors import StorageError
from gdspark.storage.files import LocalLocation, Location

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["Location", "active_session", "locate", "scheme"]

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/")
_FILE = re.compile(r"file:(?://(?:localhost)?)?(/.*)", re.DOTALL)


def locate(uri: str | os.PathLike[str], spark: SparkSession | None = None) -> Location:
    """The Location of `uri`. This never starts a session.

    A path with no scheme means what it means to `spark.read`: a place on the session's default
    file system. Without a session it is a local path.
    """
    uri = os.fspath(uri)
    if not uri:
        raise StorageError("The path is empty. Give a path or a URI.")
    if local := _FILE.fullmatch(uri):
        return LocalLocation.of(local[1])
    spark = spark or active_session()
    if spark is not None:
        return _through(spark, uri)
    if scheme(uri):
        raise StorageError(f"Reaching {redacted(uri)} needs a Spark session. Start one first.")
    return LocalLocation.of(uri)


def scheme(uri: str) -> str | None:
    found = _SCHEME.match(uri)
    return found[1] if found else None


def active_session() -> SparkSession | None:
    """The session of this thread or else of this process, if there is one."""
    if "pyspark.sql" not in sys.modules:
        return None
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


def _through(spark: SparkSession, uri: str) -> Location:
    from gdspark.storage.connect import ConnectLocation
    from gdspark.storage.hadoop import HadoopLocation

    if not has_jvm(spark):
        return ConnectLocation.of(uri, spark)
    location = HadoopLocation.of(uri, spark)
    local = _FILE.fullmatch(location.uri)
    if not local:
        return location
    # On Kubernetes a cluster-mode driver is started again in client mode, with this mark.
    if (
        setting(spark, "spark.submit.deployMode", "client") == "cluster"
        or setting(spark, "spark.kubernetes.submitInDriver", "false") == "true"
    ):
        raise StorageError(
            f"{uri!r} would be on the driver's own disk, which is gone when a cluster-mode job "
            "ends. Give a full URI: hdfs://..., s3a://..., or file:/... for a shared mount."
        )
    return LocalLocation.of(local[1])
