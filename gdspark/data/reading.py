"""From files or a catalog table to a DataFrame that holds every row and column as it was."""

import json
import logging
import re
from collections.abc import Sequence
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from gdspark.core.names import resolve
from gdspark.data.csv.columns import Columns
from gdspark.data.csv.head import Head, charset, load, wide_characters
from gdspark.data.csv.layout import layout_of, tidy
from gdspark.data.csv.scan import scan
from gdspark.data.failures import opening
from gdspark.data.source import Source
from gdspark.data.table import Table
from gdspark.errors import InputError

log = logging.getLogger(__name__)

_EXTENSION = re.compile(r"\.(\w+?)(?:\.(?:gz|bz2|deflate|lz4|snappy|zst))?/*$")
_FORMATS = {
    **dict.fromkeys(["csv", "tsv"], "csv"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **dict.fromkeys(["libsvm", "svm"], "libsvm"),
    "orc": "orc",
}


def read(spark: SparkSession, source: Source, wanted: Sequence[str] = ()) -> Table:
    """CSV costs one small job, for its first lines. JSON costs a scan, to find its columns.

    `wanted` are names that the job will ask for. Some may be derived, and not in the input.
    """
    with opening(source.table or source.input or ""):
        table = _open(spark, source)
        table.frame.columns  # noqa: B018 - Spark Connect looks at an input only when asked.
    return table


def _open(spark: SparkSession, source: Source) -> Table:
    if source.table:
        source.check_flags("table")
        return Table(spark.table(source.table), "table")
    format = source.format or _by_extension(source.input or "")
    head = None
    if format is None:
        head = Head.of(spark, source)
        format = _by_extension(head.path) or _by_signature(head)
    source.check_flags(format)
    if format == "csv":
        return _csv(spark, head or Head.of(spark, source))
    if format == "json":
        return Table(_json(spark, head or Head.of(spark, source)), format)
    return Table(load(spark, source, format, numFeatures=source.vector_size), format)


def _by_extension(path: str) -> str | None:
    found = _EXTENSION.search(path.lower())
    return _FORMATS.get(found[1]) if found else None


def _by_signature(head: Head) -> str:
    """Hive's files have no extension, and .txt, .dat and .data say nothing."""
    if head.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{head.path} is a workbook or a zip archive. Save its table as CSV.")
    if head.start.startswith(b"PAR1"):
        return "parquet"
    if head.start.startswith(b'{"'):
        return "json"
    return "orc" if head.start.startswith(b"ORC") and b"\0" in head.start else "csv"


def _csv(spark: SparkSession, head: Head) -> Table:
    source, layout = head.source, layout_of(head)
    if layout.preamble:
        log.info("The table starts below line %d of %s.", layout.preamble[-1].line + 1, head.path)
    if any("\ufffd" in line for line in head.lines(head.start)):
        log.warning("Some of %s is not %s text; give its --encoding.", head.path, source.encoding)
    frame = scan(spark, head, layout)
    cells = zip(*layout.rows, strict=True) if layout.rows else [()] * layout.width
    samples: dict[str, Sequence[str]] = dict(zip(frame.columns, cells, strict=False))
    for name, kind in frame.dtypes[layout.width :]:
        if kind == "string":
            samples[name] = head.partition_values[name]
    strings = Columns(frame, samples, source, layout.dialect.separator)
    headerless = layout.header is None
    return Table(frame, "csv", headerless, strings, partial(_named, frame.columns, headerless))


def _named(columns: Sequence[str], headerless: bool, names: Sequence[str]) -> list[str]:
    """A CSV name may be typed with its padding."""
    try:
        return resolve(map(tidy, names), columns)
    except InputError as error:
        if any("\ufffd" in column for column in columns):
            hint = "The header could not be decoded: give the file's --encoding, say latin-1."
        elif headerless:
            hint = "No header was found; if there is one, give --header or --skip-rows."
        elif len(columns) == 1:
            hint = "Only one column was found; check --separator."
        elif "Did you mean" not in str(error):
            hint = "If that is not the header, give --skip-rows."
        else:
            raise
        raise InputError(f"{error} {hint}") from None


def _json(spark: SparkSession, head: Head) -> DataFrame:
    source = head.source
    lines = [line.strip() for line in head.lines(head.start) if line.strip()] or [""]
    spans_lines = lines[0] == "{" or (lines[0].startswith("[") and not lines[0].endswith("]"))
    multiline = spans_lines if source.multiline is None else source.multiline
    if any(map(_has_second_value, ["\n".join(lines)] if multiline else lines)):
        raise InputError(
            f"{head.path} runs several JSON objects together, and Spark reads only the first. "
            "Give each a line of its own, without --multiline, or put them in one array."
        )
    frame = load(
        spark,
        source,
        "json",
        mode="FAILFAST",
        multiLine=multiline,
        lineSep="\n" if wide_characters(source) and not multiline else None,
        encoding=None if charset(source) == "utf-8" else charset(source),
    )
    if not frame.columns:
        raise InputError(f"{source.input} holds no JSON records.")
    return frame


def _has_second_value(text: str) -> bool:
    try:
        return json.JSONDecoder().raw_decode(text)[1] < len(text.rstrip(","))
    except ValueError:
        return False  # Either the head ends here, or Spark will refuse it.
