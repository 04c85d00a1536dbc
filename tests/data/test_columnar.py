"""Parquet and ORC files that differ from each other, or from what Spark writes."""

from datetime import date

import pandas as pd
import pytest

from gdspark.errors import InputError
from tests.data.inputs import collected, frame_of, rows, write

slow = pytest.mark.slow
# The second is in an hour that New York's clocks skip.
TIMES = ["1969-12-31 23:59:59.999999", "2024-03-10 02:30:00.123456"]
NANOSECONDS = pd.to_datetime(TIMES).as_unit("ns") + pd.Timedelta(789, "ns")


@pytest.mark.parametrize("format", ["parquet", pytest.param("orc", marks=slow)])
def test_every_files_columns_are_kept(spark, tmp_path, format):
    files = {f"a.{format}": {"x": [1], "y": [2]}, f"b.{format}": {"note": ["n"], "x": [3]}}
    frame = frame_of(spark, write(tmp_path, files))
    assert collected(frame.select("x", "y", "note")) == [(1, 2, None), (3, None, "n")]


@slow
@pytest.mark.parametrize(
    ("format", "first", "second", "expected"),
    [
        ("parquet", 1, 2.5, [1.0, 2.5]),
        ("orc", 1, 2.5, [1.0, 2.5]),
        ("parquet", 7, "007", ["7", "007"]),
        ("parquet", None, "a", [None, "a"]),
    ],
)
def test_a_column_gets_a_type_for_all_its_files(spark, tmp_path, format, first, second, expected):
    files = {f"k=1/a.{format}": {"x": [first]}, f"k=2/a.{format}": {"x": [second]}}
    frame = frame_of(spark, write(tmp_path, files))
    assert [row.x for row in frame.orderBy("k").collect()] == expected
    assert len(frame.inputFiles()) == 2


@slow
def test_types_that_nothing_holds_are_refused(spark, tmp_path):
    write(tmp_path, {"a.parquet": {"x": [1]}, "b.parquet": {"x": [date(2024, 1, 1)]}})
    with pytest.raises(InputError, match=r"'x' is bigint in \S*a\.parquet, but date in \S*b\."):
        rows(spark, tmp_path)


def test_times_in_nanoseconds_are_times(spark, conf, tmp_path):
    conf("spark.sql.session.timeZone", "America/New_York")
    columns = {"id": [1, 2], "local": NANOSECONDS, "utc": NANOSECONDS.tz_localize("UTC")}
    frame = frame_of(spark, write(tmp_path, {"a.parquet": columns}) / "a.parquet")
    assert frame.dtypes == [("id", "bigint"), ("local", "timestamp_ntz"), ("utc", "timestamp")]
    found = frame.selectExpr("_metadata.row_index", "string(local)", "unix_micros(utc)")
    assert collected(found) == [(0, TIMES[0], -1), (1, TIMES[1], 1710037800123456)]
    assert spark.conf.get("spark.sql.legacy.parquet.nanosAsLong") == "false"


@slow
def test_times_in_two_units_beside_a_nested_column(spark, tmp_path):
    files = {
        "a.parquet": {"at": NANOSECONDS[:1], "tags": [["a"]]},
        "b.parquet": {"at": NANOSECONDS[1:].as_unit("us"), "tags": [["b"]]},
    }
    frame = frame_of(spark, write(tmp_path, files)).selectExpr("string(at)", "tags[0]")
    assert collected(frame) == [(TIMES[0], "a"), (TIMES[1], "b")]


@slow
@pytest.mark.parametrize("other", [{}, {"day=2027-01-03/a.parquet": {"x": [2.5]}}])
def test_a_damaged_day_fails_only_the_runs_that_read_it(spark, tmp_path, other):
    files = {"day=2027-01-01/a.parquet": "cut short", "day=2027-01-02/a.parquet": {"x": [1]}}
    frame = frame_of(spark, write(tmp_path, files | other))
    assert collected(frame.where("day = DATE '2027-01-02'")) == [(1, date(2027, 1, 2))]
    with pytest.raises(InputError, match=r"01-01/a\.parquet"):
        collected(frame)
