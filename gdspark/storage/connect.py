"""Locations behind Spark Connect, which can only read and write datasets.

A file written here is a folder with one part file of text in it. Spark does not list empty
files, or names that start with "_" or ".".
"""

import re
import uuid
from dataclasses import dataclass, field, replace
from typing import Self

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Row, SparkSession

from gdspark.errors import StorageError
from gdspark.storage.files import Location

_SERVER = re.compile(r"^[^/]*:(?://[^/]*)?")


@dataclass(frozen=True)
class ConnectLocation(Location):
    """The server resolves `uri`, as it does for every dataset, to `resolved`."""

    spark: SparkSession = field(compare=False, repr=False)
    resolved: str = ""

    @classmethod
    def of(cls, uri: str, spark: SparkSession) -> Self:
        given, absent = cls(uri.removesuffix("/"), spark), uuid.uuid4().hex
        with given._failing("reach", PySparkException):
            try:
                spark.read.format("binaryFile").load((given / absent).pattern).collect()
            except AnalysisException as error:
                # Connect has no call that qualifies a path, but this message holds one.
                if found := re.search(rf"does not exist: (.*)/{absent}", str(error)):
                    return replace(given, resolved=re.sub(r"\\(.)", r"\1", found[1]))
                raise
        raise StorageError(f"Cannot reach {given}: the server does not say where that is.")

    def __truediv__(self, child: str) -> Self:
        return replace(super().__truediv__(child), resolved=f"{self.resolved}/{child}")

    @property
    def _canonical(self) -> str:
        return self.resolved

    @property
    def binary(self) -> bool:
        return False

    def read(self) -> bytes:
        files = self._files("read", "path", "content")
        if not files:
            raise StorageError(f"Cannot read {self}: there is no such file.")
        return b"".join(bytes(file.content) for file in sorted(files))

    def write(self, data: bytes) -> None:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            raise StorageError(
                f"Cannot write {self}: Spark Connect writes only text. Use a file: URI."
            ) from None
        # Spark ends the record with the separator, so the text's own last character serves.
        body, last = text[:-1], text[-1:] or "\n"
        with self._failing("write", PySparkException):
            frame = self.spark.createDataFrame([(body,)], "value string").coalesce(1)
            frame.write.mode("overwrite").text(self.uri, compression="none", lineSep=last)

    def exists(self) -> bool:
        return bool(self._files("read", "path"))

    def names(self) -> list[str]:
        return sorted({path.partition("/")[0] for path in self.sizes()})

    def sizes(self) -> dict[str, int]:
        folder = _SERVER.sub("", self.resolved) + "/"
        files = ((_SERVER.sub("", path), n) for path, n in self._files("list", "path", "length"))
        return {path.removeprefix(folder): n for path, n in files if path.startswith(folder)}

    def delete(self) -> None:
        """Overwrite with a partitioned dataset of no rows, which has no files."""
        nothing = self.spark.createDataFrame([], "value string, part string")
        with self._failing("delete", PySparkException):
            writer = nothing.write.mode("overwrite").option("partitionOverwriteMode", "static")
            writer.partitionBy("part").text(self.uri)

    def move(self, target: Self) -> None:
        raise StorageError(f"Cannot move {self}: Spark Connect cannot move files. Use a file: URI.")

    def _files(self, action: str, *columns: str) -> list[Row]:
        reader = self.spark.read.format("binaryFile").option("recursiveFileLookup", True)
        with self._failing(action, PySparkException):
            try:
                return reader.load(self.pattern).select(*columns).collect()
            except AnalysisException as error:
                if "PATH_NOT_FOUND" in str(error):
                    return []
                raise
