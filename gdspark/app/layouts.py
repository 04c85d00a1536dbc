"""How predictions are written and read back, and the one layout that a folder of them keeps."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gdspark.core import sql
from gdspark.data.failures import translated
from gdspark.errors import InputError, SettingsError, StorageError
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
# The types that can hold every value of each type, or as good as: pandas has no other way with a
# gap among integers.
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


def conformed(types: dict[str, str], layout: DataFrame, format: str) -> list[str]:
    """SQL for columns of these `types` in the order of `layout`, with null for any it alone has.

    A column that cannot be made to fit stays as it is, for `check_layout` to refuse.
    """
    own = {name.lower(): name for name in types}
    values = []
    for name, wanted in layout.dtypes:
        found = own.pop(name.lower(), None)
        value, kind = (sql.name(found), types[found]) if found else ("NULL", "void")
        if kind == "void" or (format not in _READING and wanted in _WIDER.get(kind, ())):
            value = f"CAST({value} AS {wanted})"
        values.append(f"{value} AS {sql.name(name)}")
    return [*values, *map(sql.name, own.values())]


def layout_of(spark: SparkSession, folder: Location, files: Sequence[File]) -> DataFrame:
    """The latest of these files, whose columns a new run follows."""
    file = max(files, key=lambda file: (bool(file.parts), file.commit, file.size))
    try:
        with translated():
            layout = opened(spark, [folder / file.name], file.format)
            layout.columns  # noqa: B018 - Spark Connect looks at a file only when asked.
    except InputError as error:
        raise StorageError(
            f"{error} Delete gdspark.{file.day}.*, and score that day again."
        ) from None
    return layout


def check_layout(new: DataFrame, folder: Location, kept: Sequence[File]) -> None:
    """Readers take one file's columns for the whole folder's, and CSV's by position."""
    mine, theirs = new.dtypes, layout_of(new.sparkSession, folder, kept).dtypes
    if kept[0].format == "json":
        mine, theirs = ([(name, "string") for name, _ in types] for types in (mine, theirs))
    if mine == theirs:
        return
    problem = "are in another order"
    for name, kind in mine:
        if name not in dict(theirs):
            problem = f"have no column {name!r}"
        elif dict(theirs)[name] != kind:
            problem = f"have {name!r} as {dict(theirs)[name]}, not {kind}"
    raise SettingsError(
        f"The other days in {folder} {problem}, and the folder must read as one table. Nothing "
        "was replaced. Give the input the same columns, score every day again, or choose another "
        "--output."
    )
