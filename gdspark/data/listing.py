"""The files of an input, listed once. Each of them is read, or else is refused by name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Self
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import IntegralType, NumericType, StringType, StructField, StructType

from gdspark.core.globs import escaped
from gdspark.data import globs
from gdspark.data.lakehouse import refuse_table_files
from gdspark.errors import InputError

LINE = "_gdspark_line"
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
# What some programs leave in an object store, to stand for a folder.
_FOLDER_MARKER = "_$folder$"
_EXTENSION = re.compile(r"\.(\w+?)(?:\.(?:gz|bz2|deflate|lz4|snappy|zst))?/*$")
_FORMATS = {
    **dict.fromkeys(["csv", "tsv"], "csv"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **dict.fromkeys(["libsvm", "svm"], "libsvm"),
    "orc": "orc",
}
COLUMNAR = ("parquet", "orc")


def format_by_extension(path: str) -> str | None:
    found = _EXTENSION.search(path.lower())
    return _FORMATS.get(found[1]) if found else None


def path_of(uri: str) -> str:
    """Spark reports a file as a URI, and spells one without a host in two ways."""
    return re.sub(r"^([\w+.-]+:)///", r"\1/", unquote(uri))


@dataclass(frozen=True)
class Listing:
    """`paths` are in full, sorted and not percent-encoded.

    `text` has the files' lines, as LINE, and then a column for each kind of partition folder.
    """

    glob: str
    paths: tuple[str, ...]
    text: DataFrame

    @classmethod
    def of(cls, spark: SparkSession, given: str, line_end: str | None = None) -> Self:
        """Opens no file. Spark lists more than 32 folders in a job."""
        glob = globs.as_meant(spark, given)
        try:
            text = _load(spark, glob, "text", schema=f"{LINE} string", lineSep=line_end)
            listing = cls(glob, _paths(text), text)
        except (PySparkException, Py4JJavaError):
            # Spark refuses folders that make no one table, without saying what is wrong with them.
            present = _at_any_depth(spark, glob)
            _refuse_tables(spark, present)
            _refuse_strays(present)
            raise
        # Once it has found partition folders, Spark lists even the files that it will not read.
        complete = listing.single or listing.partitions
        present = listing.paths if complete else _at_any_depth(spark, glob)
        _refuse_tables(spark, present)
        if listing.partitions:
            _refuse_strays(present)
        _refuse_nested(sorted(set(present) - set(listing.paths)), given)
        if not present:
            raise InputError(
                f"{given} is empty. Spark skips files whose names start with _ or a dot."
            )
        return listing

    @property
    def spark(self) -> SparkSession:
        return self.text.sparkSession

    @property
    def single(self) -> bool:
        """Whether the input names one file, rather than a folder or a glob."""
        if len(self.paths) != 1:
            return False
        *_, folder, file = self.paths[0].split("/")
        return file != folder and self.glob.split("/")[-1] in (file, escaped(file))

    @cached_property
    def partitions(self) -> list[StructField]:
        """The folders' columns as Spark types them, but as text where 007 and 7 would be one."""
        return [
            StructField(field.name, StringType()) if self._merges_folders(field) else field
            for field in self.text.schema.fields[1:]
        ]

    def folder_values(self, name: str) -> list[str]:
        """The distinct values in the names of the folders `name=value`."""
        values = {_folders(path).get(name.lower(), _NULL_FOLDER) for path in self.paths}
        return sorted(values - {_NULL_FOLDER})

    def contents(self) -> DataFrame:
        """A row for each file, with its `length` and `content`. Lists them again."""
        return globs.as_bytes(self.spark, self.glob)

    def empty_files(self) -> list[str]:
        """Those among several that have no bytes. One job, which opens none of them."""
        if len(self.paths) == 1:
            return []
        files = self.contents().where("length > 0").select("_metadata.file_path")
        filled = {path_of(row[0]) for row in files.collect()}
        return [path for path in self.paths if path not in filled]

    def load(self, format: str, **options: Any) -> DataFrame:
        """All the files. Without a `schema`, Spark looks into them for one."""
        frame = _load(self.spark, self.glob, format, **options)
        if "schema" in options or self.partitions == self.text.schema.fields[1:]:
            return frame
        return self.load(format, schema=self.with_partitions(frame.schema.fields), **options)

    def load_some(self, paths: Sequence[str], format: str, **options: Any) -> DataFrame:
        """These of the files, with the columns of their partition folders."""
        base = None
        if self.partitions:
            outermost = _folder_index(paths[0], self.partitions[0].name)
            base = "/".join(paths[0].split("/")[:outermost])
        some = [escaped(path) for path in paths]
        return _load(self.spark, some, format, basePath=base, **options)

    def with_partitions(self, fields: Sequence[StructField]) -> StructType:
        """A schema for `load`. As in Spark, a folder outranks a column of the same name."""
        folders = {field.name.lower(): field for field in self.partitions}
        own = [folders.pop(field.name.lower(), field) for field in fields]
        return StructType([*own, *folders.values()])

    def _merges_folders(self, field: StructField) -> bool:
        if not isinstance(field.dataType, NumericType):
            return False
        exact = isinstance(field.dataType, IntegralType) or "decimal" in field.simpleString()
        values = self.folder_values(field.name)
        try:
            return len(set(map(Decimal if exact else float, values))) < len(values)
        except (ValueError, ArithmeticError):
            return True  # Java also takes codes such as 7d and 7f for numbers.


def _refuse_strays(paths: Sequence[str]) -> None:
    """Spark skips a file outside the partition folders, or fails without saying which it is."""
    by_keys = defaultdict(list)
    for path in paths:
        by_keys[tuple(_folders(path))].append(path)
    if len(by_keys) > 1:
        usual = max(by_keys, key=lambda keys: (bool(keys), len(by_keys[keys]), len(keys)))
        strays = [path for keys in by_keys if keys != usual for path in by_keys[keys]]
        pattern = "/".join(f"{key}=*" for key in usual)
        raise InputError(
            f"{named_files(strays)} not in folders named {pattern}, as the other files are. Move "
            f"such files, or leave them out with a glob that ends in {pattern}."
        )


def _refuse_nested(paths: Sequence[str], given: str) -> None:
    """A subfolder may hold copies or results as well as more data, so the user has to say."""
    if paths:
        folder = given.rstrip("/")
        raise InputError(
            f"{named_files(paths)} in a subfolder, which Spark would skip. Choose the files with a "
            f"glob: '{folder}/*' reaches one level down, and '{folder}/*.*' skips subfolders."
        )


def named_files(paths: Sequence[str]) -> str:
    """The start of a sentence about these files, up to its verb."""
    return f"{paths[0]} is" if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more are"


def _load(spark: SparkSession, glob: str | list[str], format: str, **options: Any) -> DataFrame:
    if isinstance(glob, str):
        options["basePath"] = globs.partition_base(glob)
    # Spark 3.5 refuses an option whose value is None.
    given = {key: value for key, value in options.items() if value is not None}
    # A session may be set to pass over bad files, and says nothing when it does.
    return spark.read.load(
        glob, format, ignoreCorruptFiles=False, ignoreMissingFiles=False, **given
    )


def _paths(frame: DataFrame) -> tuple[str, ...]:
    paths = map(path_of, frame.inputFiles())
    return tuple(sorted(path for path in paths if not path.endswith(_FOLDER_MARKER)))


def _at_any_depth(spark: SparkSession, glob: str) -> tuple[str, ...]:
    return _paths(globs.as_bytes(spark, glob))


def _refuse_tables(spark: SparkSession, paths: Sequence[str]) -> None:
    if columnar := [path for path in paths if format_by_extension(path) in COLUMNAR]:
        refuse_table_files(spark, columnar)


def _folders(path: str) -> dict[str, str]:
    """The value of each folder `name=value` in the path, by its name in lower case."""
    pairs = (folder.partition("=") for folder in path.split("/")[:-1] if "=" in folder)
    return {unquote(name).lower(): unquote(value) for name, _, value in pairs}


def _folder_index(path: str, name: str) -> int:
    folders = path.split("/")[:-1]
    return max(i for i, folder in enumerate(folders) if name.lower() in _folders(f"{folder}/"))
