"""Filters, windows and derived columns."""

from datetime import date

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdspark
from gdspark.app.options import Rows
from gdspark.app.rows import DAY, Needs, prepare
from gdspark.data.failures import translated
from gdspark.data.reading import Table
from gdspark.errors import InputError, SettingsError
from tests.app.sales import days, least_squares, window

MARCH_2 = {"date_column": "d", "start": date(2024, 3, 2), "end": date(2024, 3, 3)}


def rows_of(frame, wanted, **settings):
    with translated():
        return prepare(Table(frame, "parquet"), Rows(**settings), Needs(wanted)).collect()


def test_a_csv_is_filtered_windowed_and_derived_by_value(train, table, tmp_path):
    table = table.assign(price=table.price.where(table.index % 10 > 0, -1))
    table.to_csv(tmp_path / "in.csv", index=False, sep=";", decimal=",")
    outcome = train(
        "--input", tmp_path / "in.csv", *window(2, 4), "--filter", "price > 0 AND store != 'Oslo'",
        "--derive", "log(price) AS log_price", "log_price * discount AS `both of them`",
        columns=("--label", "UNITS", "--features", "log_price", "both of them"),
    )  # fmt: skip
    kept = days(table, 2, 4).query("price > 0 and store != 'Oslo'")
    kept = kept.assign(a=np.log(kept.price), b=np.log(kept.price) * kept.discount)
    assert_allclose(gdspark.load(outcome.output).theta, least_squares(kept, "ab"), rtol=1e-9)
    assert "Note: Column 'price' is read with a decimal comma" in outcome.err
    assert "log(price)" in str(outcome.record["settings"]["derive"])
    assert "log(price)" not in (outcome.version / "model.json").read_text()


def test_text_in_a_row_that_is_left_out_is_not_an_error(train, table, tmp_path):
    junk = "2024-03-01,closed,shut,shut,0\n2024-02-01,Oslo,shut,shut,0\n"
    (tmp_path / "in.csv").write_text(table.to_csv(index=False) + junk)
    outcome = train("--input", tmp_path / "in.csv", "--filter", "store != 'closed'", *window(1, 5))
    assert_allclose(gdspark.load(outcome.output).theta, least_squares(table), rtol=1e-10)


@pytest.mark.parametrize("function", ["log", "sqrt"])
@pytest.mark.parametrize("filter", [None, "z > 0"])
def test_a_null_from_valid_input_is_an_error(spark, function, filter):
    frame = spark.sql("SELECT * FROM VALUES (4D), (-1D) AS t(x)").repartition(1)
    with pytest.raises(InputError, match=rf"'z', {function}\(x\), has no value where x = -1.0"):
        rows_of(frame, ("z",), derive=(f"{function}(x) AS z",), filter=filter)


def test_a_null_from_missing_input_is_missing(spark):
    frame = spark.sql("SELECT * FROM VALUES (4D), (NULL) AS t(x)")
    assert [row.z for row in rows_of(frame, ("z",), derive=("sqrt(x) AS z",))] == [2, None]


def test_a_derived_column_cannot_hide_another(spark):
    with pytest.raises(SettingsError, match="already a column 'ID'"):
        rows_of(spark.range(1), ("id",), derive=("id + 1 AS ID",))


@pytest.mark.parametrize(
    "value", ["timestamp(concat(t, 'Z'))", "to_timestamp_ntz(t)", "t", "date(left(t, 10))"]
)
def test_a_window_is_half_open_and_in_utc(spark, value):
    times = ["01 23:59:59", "02 00:00:00", "02 23:59:59", "03 00:00:00"]
    values = ", ".join(f"({i}, '2024-03-{time}')" for i, time in enumerate(times))
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Pacific/Auckland")
    try:
        frame = spark.sql(f"SELECT i, {value} AS d FROM VALUES {values}, (4, NULL) AS v(i, t)")
        found = [(row.i, row[DAY]) for row in rows_of(frame, ("i",), **MARCH_2)]
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert found == [(1, date(2024, 3, 2)), (2, date(2024, 3, 2))]


@pytest.mark.parametrize(
    ("value", "message"),
    [("'soon'", "holds 'soon'"), ("'20240302'", "not a date"), ("20240302", "Derive one")],
)
def test_a_date_that_cannot_be_read_is_not_just_outside_the_window(spark, value, message):
    with pytest.raises(InputError, match=message):
        rows_of(spark.sql(f"SELECT 1 AS i, {value} AS d"), ("i",), **MARCH_2)


def test_the_date_can_be_derived(spark):
    frame = spark.sql("SELECT * FROM VALUES (20240301), (20240302) AS t(i)")
    derive = ("to_date(string(i), 'yyyyMMdd') AS d",)
    assert [row.i for row in rows_of(frame, ("i",), derive=derive, **MARCH_2)] == [20240302]


def test_text_with_an_offset_is_dated_in_utc(spark):
    times = ["01T23:30:00-05:00", "03T01:00+02:00", "02T23:30:00-05:00", "02T00:30:00+01:00"]
    values = ", ".join(f"({i}, '2024-03-{time}')" for i, time in enumerate(times))
    frame = spark.sql(f"SELECT * FROM VALUES {values} AS v(i, d)")
    assert [row.i for row in rows_of(frame, ("i",), **MARCH_2)] == [0, 1]
