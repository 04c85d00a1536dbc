"""From files or a catalog table to a DataFrame that holds every row and column as it was."""

import json
import logging
from collections.abc import Sequence
from functools import cache, partial

from pyspark.sql import DataFrame, SparkSession

from gdspark.core.names import resolve
from gdspark.data.columnar import columnar
from gdspark.data.csv.columns import Columns
from gdspark.data.csv.head import Head, charset, wide_characters
from gdspark.data.csv.layout import layout_of, tidy
from gdspark.data.csv.scan import scan
from gdspark.data.failures import opening
from gdspark.data.listing import COLUMNAR, Listing, format_by_extension
from gdspark.data.source import Source
from gdspark.data.table import Table
from gdspark.errors import InputError

log = logging.getLogger(__name__)


def read(spark: SparkSession, source: Source, wanted: Sequence[str] = ()) -> Table:
    """CSV costs one small job, for its first lines. JSON costs a scan, to find its columns.

    `wanted` are names that the job will ask for. Some may be derived, and not in the input.
    """
    with opening(source.table or source.input or ""):
        table = _open(spark, source, wanted)
        table.frame.columns  # noqa: B018 - Spark Connect looks at an input only when asked.
    return table


def _open(spark: SparkSession, source: Source, wanted: Sequence[str]) -> Table:
    if source.table:
        source.check_flags("table")
        return Table(spark.table(source.table), "table")
    given = source.input or ""
    if format := source.format or format_by_extension(given):
        source.check_flags(format)
    listing = Listing.of(spark, given, line_end="\n" if wide_characters(source) else None)
    head = cache(partial(Head.of, listing, source))
    if format is None:
        formats = set(map(format_by_extension, listing.paths))
        format = formats.pop() if len(formats) == 1 else None
        format = format or format_by_extension(head().path) or _by_signature(head())
        source.check_flags(format)
    if format == "csv":
        return _csv(head(), wanted)
    if format == "json":
        return Table(_json(head(whole_lines=True)), format)
    if format in COLUMNAR:
        return Table(columnar(listing, format), format)
    return Table(listing.load(format, numFeatures=source.vector_size), format)


def _by_signature(head: Head) -> str:
    """Hive's files have no extension, and .txt, .dat and .data say nothing."""
    if head.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{head.path} is a workbook or a zip archive. Save its table as CSV.")
    if head.start.startswith(b"PAR1"):
        return "parquet"
    if head.start.startswith(b'{"'):
        return "json"
    return "orc" if head.start.startswith(b"ORC") and b"\0" in head.start else "csv"


def _csv(head: Head, wanted: Sequence[str]) -> Table:
    source, layout = head.source, layout_of(head, wanted)
    if layout.preamble:
        log.info("The table starts below line %d of %s.", layout.preamble[-1].line + 1, head.path)
    for record in layout.subheaders:
        where = f"Line {record.line + 1} of {head.path}, {record.text[:80]!r},"
        log.warning("%s is skipped as part of the header; --header-rows overrides that.", where)
    if head.replacements == "undecodable":
        log.warning("Some of %s is not %s text; give its --encoding.", head.path, source.encoding)
    frame = scan(head, layout)
    cells = zip(*layout.rows, strict=True) if layout.rows else [()] * layout.width
    samples: dict[str, Sequence[str]] = dict(zip(frame.columns, cells, strict=False))
    for name, kind in frame.dtypes[layout.width :]:
        if kind == "string":
            samples[name] = head.partition_values[name]
    strings = Columns(frame, samples, source, layout.dialect.separator)
    headerless = layout.header is None
    return Table(
        frame, "csv", headerless, strings, partial(_named, head, frame.columns, headerless)
    )


def _named(head: Head, columns: Sequence[str], headerless: bool, names: Sequence[str]) -> list[str]:
    """A CSV name may be typed with its padding."""
    try:
        return resolve(map(tidy, names), columns)
    except InputError as error:
        if head.replacements == "undecodable" and "\ufffd" in "".join(columns):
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


def _json(head: Head) -> DataFrame:
    source = head.source
    lines = [line.strip() for line in head.lines(head.start) if line.strip()] or [""]
    spans_lines = lines[0] == "{" or (lines[0].startswith("[") and not lines[0].endswith("]"))
    multiline = spans_lines if source.multiline is None else source.multiline
    if any(map(_has_second_value, ["\n".join(lines)] if multiline else lines)):
        raise InputError(
            f"{head.path} runs several JSON objects together, and Spark reads only the first. "
            "Give each a line of its own, without --multiline, or put them in one array."
        )
    frame = head.listing.load(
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
