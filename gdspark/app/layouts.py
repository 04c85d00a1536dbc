"""How predictions are written and read back, and the one layout that a folder of them keeps."""

import json
from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import (
    AtomicType,
    DataType,
    NullType,
    NumericType,
    StringType,
    StructField,
    StructType,
)

from gdspark.core import sql
from gdspark.data.failures import translated
from gdspark.data.text import cells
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


def conformed(frame: DataFrame, wanted: StructType, format: str) -> DataFrame:
    """`frame` in the order and types of `wanted`, with null for any column that it lacks.

    A column that `wanted` lacks stays, for `check_layout` to refuse.
    """
    own = {field.name.lower(): field for field in frame.schema}
    values = []
    for field in wanted:
        found = own.pop(field.name.lower(), None)
        if found is None or found.dataType == NullType():
            value = F.lit(None).cast(field.dataType)
        else:
            as_it_is = format in _READING or found.dataType == field.dataType
            value = F.expr(sql.name(found.name) if as_it_is else _converted(found, field.dataType))
        values.append(value.alias(field.name))
    return frame.select(*values, *(sql.name(field.name) for field in own.values()))


def _converted(found: StructField, wanted: DataType) -> str:
    """pandas types a column by each night's values. Any that the folder's type can hold will do."""
    column, kinds = sql.name(found.name), (found.dataType, wanted)
    if not all(isinstance(kind, AtomicType) for kind in kinds):
        return column
    own, kind = (kind.simpleString() for kind in kinds)
    refusal = cells.refusal(
        found.name,
        column,
        f"but the other days in the output have it as {kind}, not {own}. Nothing was replaced. "
        "Convert it, score every day again with --start and --end, or choose another --output.",
    )
    value = f"CAST(NULL AS {kind})"
    if wanted == StringType() or all(isinstance(kind, NumericType) for kind in kinds):
        cast = f"try_cast({column} AS {kind})"
        value = f"IF(try_cast({cast} AS {own}) = {column}, {cast}, NULL)"
    return f"IF({column} IS NULL, NULL, coalesce({value}, {refusal}))"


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
