"""JSON files, checked for records that Spark would pass over."""

import json

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gdspark.core import sql
from gdspark.data.csv.head import Head, charset, wide_characters
from gdspark.data.listing import LINE, Listing, path_of
from gdspark.errors import InputError

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_NO_COMMA = r"[}\]]\s*[{\[]"


def json_records(head: Head) -> DataFrame:
    """One scan to check the files, and one to find their columns."""
    source = head.source
    lines = [line.strip() for line in head.lines(head.start) if line.strip()] or [""]
    spans_lines = lines[0] == "{" or (lines[0].startswith("[") and not lines[0].endswith("]"))
    multiline = spans_lines if source.multiline is None else source.multiline
    in_head = any(map(_has_second_value, ["\n".join(lines)] if multiline else lines))
    if path := head.path if in_head else _run_together(head.listing, multiline):
        raise InputError(
            f"{path} runs several JSON objects together, and Spark reads only the first. In every "
            "file, give each a line of its own, without --multiline, or put them in one array."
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


def _run_together(listing: Listing, multiline: bool) -> str | None:
    """A file with a second value where Spark expects one: on a line, or else in the whole file."""
    no_comma = sql.text(_NO_COMMA)
    outside_strings = f"regexp_replace({LINE}, {sql.text(_STRING)}, '')"
    several = f"bool_or({LINE} RLIKE {no_comma} AND {outside_strings} RLIKE {no_comma})"
    if multiline:
        # What is inside a value is indented, except perhaps for the objects of the outer array.
        arrays, objects = (f"count_if(startswith({LINE}, '{opening}'))" for opening in "[{")
        several += f" OR {arrays} > 1 OR ({arrays} = 0 AND {objects} > 1)"
    lines = listing.text.selectExpr("_metadata.file_path AS uri", LINE)
    files = lines.groupBy("uri").agg(F.expr(several).alias("several"))
    found = files.where("several").selectExpr("min(uri)").collect()[0][0]
    return path_of(found) if found else None
