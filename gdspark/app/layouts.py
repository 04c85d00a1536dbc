"""How predictions are written and read back, and the one layout that a folder of them keeps."""

import json
from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from gdspark.core import sql
from gdspark.data.failures import translated
from gdspark.errors import SettingsError, StorageError
from gdspark.storage.files import Location
from gdspark.storage.predictions import File

_TIMES = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
# Spark's defaults would trim text, escape quotes with a backslash, leave out null fields, and cut
# times to milliseconds.
WRITING: dict[str, dict[str, Any]] = {
    "csv": {
        "header": True,
        "escape": '"',
        "ignoreLeadingWhiteSpace": False,
        "ignoreTrailingWhiteSpace": False,
        **_TIMES,
    },
    "json": {"ignoreNullFields": False, **_TIMES},
    "orc": {},
    "parquet": {},
}
_READING: dict[str, dict[str, Any]] = {
    "csv": {"header": True, "escape": '"', "multiLine": True},
    "json": {"primitivesAsString": True, "mode": "FAILFAST"},
}
# The types that hold every value of each type.
_WIDER = {
    "tinyint": ("smallint", "int", "bigint", "double"),
    "smallint": ("int", "bigint", "double"),
    "int": ("bigint", "double"),
    "float": ("double",),
}


def opened(spark: SparkSession, files: Sequence[Location], format: str) -> DataFrame:
    """Written predictions. The values of CSV and JSON are text."""
    reader = spark.read.format(format).options(**_READING.get(format, {}))
    return reader.load([file.pattern for file in files])


def layout(spark: SparkSession, file: Location, format: str) -> StructType:
    """A file's columns. In CSV and JSON they have no type but text."""
    with translated():
        if format != "json":
            return opened(spark, [file], format).schema
        # Spark's reader would sort the names, and scan the file to find them.
        (first,) = spark.read.text(file.pattern).head(1)
    return StructType([StructField(name, StringType()) for name in json.loads(first.value)])


def folder_layout(spark: SparkSession, folder: Location, files: Sequence[File]) -> StructType:
    """That of the latest of these files, which a new run follows."""
    file = max(files, key=lambda file: (bool(file.parts), file.commit, file.size))
    try:
        return layout(spark, folder / file.name, file.format)
    except ValueError as error:
        raise StorageError(
            f"{folder / file.name} is damaged ({error}). Delete gdspark.{file.day}.*, and score "
            "that day again."
        ) from None


def conformed(frame: DataFrame, wanted: StructType) -> DataFrame:
    """`frame` in the order of `wanted`, with null for any column that it lacks.

    A column that cannot be made to fit stays as it is, for `check_layout` to refuse.
    """
    own = {name.lower(): (F.col(sql.name(name)), kind) for name, kind in frame.dtypes}
    values = []
    for field in wanted:
        value, kind = own.pop(field.name.lower(), (F.lit(None), "void"))
        if kind == "void" or field.dataType.simpleString() in _WIDER.get(kind, ()):
            value = value.cast(field.dataType)
        values.append(value.alias(field.name))
    return frame.select(*values, *(value for value, _ in own.values()))


def check_layout(new: StructType, wanted: StructType, folder: Location) -> None:
    """Readers take one file's columns for the whole folder's, and CSV's by position."""
    mine, theirs = ({f.name: f.dataType.simpleString() for f in fields} for fields in (new, wanted))
    if list(mine.items()) == list(theirs.items()):
        return
    problem = "have their columns in another order"
    for name, kind in mine.items():
        if name not in theirs:
            problem = f"have no column {name!r}"
        elif theirs[name] != kind:
            problem = f"have {name!r} as {theirs[name]}, not {kind}"
    raise SettingsError(
        f"The other days in {folder} {problem}, and the folder must read as one table. Nothing "
        "was replaced. Give the input the same columns, score every day again, or choose another "
        "--output."
    )
