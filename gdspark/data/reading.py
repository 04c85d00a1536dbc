"""From files or a catalog table to a DataFrame that holds every row and column as it was."""

import logging
from collections.abc import Sequence
from functools import cache, partial

from pyspark.sql import SparkSession

from gdspark.core.names import resolve
from gdspark.data.columnar import columnar
from gdspark.data.csv.columns import Columns
from gdspark.data.csv.head import Head, wide_characters
from gdspark.data.csv.layout import layout_of, tidy
from gdspark.data.csv.scan import scan
from gdspark.data.failures import opening
from gdspark.data.json_files import json_records
from gdspark.data.listing import COLUMNAR, Listing, format_by_extension, named_files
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
    _account_for_empty_files(listing, format)
    if format == "csv":
        return _csv(head(), wanted)
    if format == "json":
        return Table(json_records(head(whole_lines=True)), format)
    if format in COLUMNAR:
        return Table(columnar(listing, format), format)
    return Table(listing.load(format, numFeatures=source.vector_size), format)


def _account_for_empty_files(listing: Listing, format: str) -> None:
    """Spark passes over a file of no bytes. As text it has no rows, but as Parquet it is broken."""
    # Hive's buckets, which have no extension, are empty by design.
    empty = list(filter(format_by_extension, listing.empty_files()))
    if empty and format in COLUMNAR:
        raise InputError(
            f"{named_files(empty)} empty (0 bytes): a writer did not finish, so rows are missing. "
            "Write such a file again, or delete it."
        )
    if empty:
        log.warning("%s empty (0 bytes).", named_files(empty))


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
    strings = Columns(frame, samples, source, layout.dialect.separator, head.replacements)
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
