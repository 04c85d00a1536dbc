"""Locations on any Hadoop file system, through the session's JVM."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from gdspark.core.globs import hidden
from gdspark.errors import StorageError
from gdspark.storage.files import Location


@dataclass(frozen=True)
class HadoopLocation(Location):
    jvm: Any = field(compare=False, repr=False)
    configuration: Any = field(compare=False, repr=False)

    @classmethod
    def of(cls, uri: str, spark: SparkSession) -> Self:
        """Qualify `uri` with the same configuration as `spark.read` does."""
        given = cls(uri, spark._jvm, spark._jsparkSession.sessionState().newHadoopConf())
        with given._opened("reach") as (system, path):
            return replace(given, uri=system.makeQualified(path).toString())

    def read(self) -> bytes:
        with self._opened("read") as (system, path):
            if system.getFileStatus(path).isDirectory():
                return self._parts()
            with closing(system.open(path)) as stream:
                return bytes(self.jvm.org.apache.commons.io.IOUtils.toByteArray(stream))

    def write(self, data: bytes) -> None:
        with self._opened("write") as (system, path), closing(system.create(path, True)) as stream:
            stream.write(data)

    def create(self, data: bytes) -> None:
        draft = replace(self, uri=f"{self.uri.rpartition('/')[0]}/.{uuid.uuid4().hex}.tmp")
        draft.write(data)
        draft.move(self)

    def exists(self) -> bool:
        with self._opened("read") as (system, path):
            return bool(system.exists(path))

    def names(self) -> list[str]:
        with self._opened("list") as (system, path):
            if not system.isDirectory(path):
                return []
            return sorted(status.getPath().getName() for status in system.listStatus(path))

    def sizes(self) -> dict[str, int]:
        found: dict[str, int] = {}
        with self._opened("list") as (system, path):
            for status in system.listStatus(path) if system.isDirectory(path) else ():
                if hidden(name := status.getPath().getName()):
                    continue
                if status.isDirectory():
                    found |= {f"{name}/{below}": n for below, n in (self / name).sizes().items()}
                else:
                    found[name] = status.getLen()
        return found

    def delete(self) -> None:
        with self._opened("delete") as (system, path):
            if not system.delete(path, True) and system.exists(path):
                raise StorageError(f"Cannot delete {self}: the file system refused.")

    def move(self, target: Self) -> None:
        with self._opened("move") as (system, path), target._opened("write") as (_, destination):
            system.mkdirs(destination.getParent())
            if not system.rename(path, destination):
                raise StorageError(f"Cannot move {self} to {target}: the file system refused.")

    @contextmanager
    def _opened(self, action: str) -> Iterator[tuple[Any, Any]]:
        with self._failing(action, Py4JError, PySparkException):
            # One string: py4j makes a round trip for each dotted part.
            path = getattr(self.jvm, "org.apache.hadoop.fs.Path")(self.uri)
            yield path.getFileSystem(self.configuration), path
