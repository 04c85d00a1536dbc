"""What the user's path stands for. Spark takes every path for one of Hadoop's globs."""

import re

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from gdspark.core.globs import escaped

_WILDCARD = re.compile(r"(?<!\\)[*?\[{]")
_ROOT = re.compile(r"(?:[A-Za-z][\w+.-]+:(?://[^/]*)?)?/?")


def split_root(path: str) -> tuple[str, str]:
    """The scheme, host and first slash, where a glob has no meaning, and the rest."""
    rest = _ROOT.sub("", path, count=1)
    return path.removesuffix(rest), rest


def has_wildcard(glob: str) -> bool:
    return _WILDCARD.search(split_root(glob)[1]) is not None


def as_bytes(spark: SparkSession, glob: str) -> DataFrame:
    """A row for each file that it reaches, at any depth."""
    return spark.read.load(glob, "binaryFile", recursiveFileLookup=True)


def matches(spark: SparkSession, glob: str) -> bool:
    """Whether anything is there, be it hidden or empty. Runs no job, and works over Connect."""
    try:
        as_bytes(spark, glob).columns  # noqa: B018
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error):
            return False
        raise
    return True


def as_meant(spark: SparkSession, path: str) -> str:
    """The glob for what a user typed. A name such as a[1].csv means that file, if there is one."""
    root, rest = split_root(path)
    parts = rest.split("/")
    for i, part in enumerate(parts):
        if has_wildcard(part) or "\\" in part:
            literal = escaped(part)
            if matches(spark, root + "/".join([*parts[:i], literal])):
                parts[i] = literal
    return root + "/".join(parts)


def partition_base(glob: str) -> str | None:
    """The folder above the partition folders that a glob chooses from, so they stay columns."""
    above = re.fullmatch(r"([^=]+)/[^/]*=.*", glob)
    if not above or has_wildcard(above[1]) or not has_wildcard(glob):
        return None
    return re.sub(r"\\(.)", r"\1", above[1])
