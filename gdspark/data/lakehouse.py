"""Delta, Hudi and Iceberg tables, whose folders also hold the rows that were changed or removed."""

import re
from collections.abc import Sequence
from contextlib import suppress

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from gdspark.core.globs import escaped
from gdspark.data import globs
from gdspark.data.failures import translated
from gdspark.errors import InputError

_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie"}
_ICEBERG_LOG = "metadata/*.metadata.json*"


def refuse_table_files(spark: SparkSession, paths: Sequence[str]) -> None:
    """Look for a table's log in the folders above these files. Runs no job."""
    root = globs.split_root(paths[0])[0]
    logs = {}
    for folder in _possible_tables(paths):
        for kind, log in _LOGS.items():
            logs[f"{escaped(folder)}/{log}"] = kind, folder
        if folder.endswith("/data"):
            table = folder.removesuffix("/data")
            logs[f"{escaped(table)}/{_ICEBERG_LOG}"] = "Iceberg", table
    choices = [log.removeprefix(root) for log in logs]
    # One question spares many, but between braces Hadoop honours no escape.
    plain = not re.search(r"[\\,]", "".join(choices))
    if plain and _seen(spark, root + "{" + ",".join(choices) + "}") is False:
        return
    for log, (kind, folder) in logs.items():
        if _seen(spark, log):
            raise InputError(
                f"The input is part of the {kind} table at {folder}, whose files may hold rows "
                "that were since changed or removed. Read it with --table, in a session that "
                f"has {kind}'s extension."
            )


def _seen(spark: SparkSession, glob: str) -> bool | None:
    """None where the account may not look, as above its own folder. An outage is still an error."""
    with suppress(PySparkException, Py4JJavaError), translated():
        return globs.matches(spark, glob)
    return None


def _possible_tables(paths: Sequence[str]) -> list[str]:
    """Every folder above the files. One file's partition folders stand for all the others."""
    found = set()
    for i, path in enumerate(paths):
        root, rest = globs.split_root(path)
        names = rest.split("/")[:-1]
        found.add(root.removesuffix("/"))
        for depth, name in enumerate(names, 1):
            if i == 0 or "=" not in name:
                found.add(root + "/".join(names[:depth]))
    return sorted(found, reverse=True)
