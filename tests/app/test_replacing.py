"""Predictions are never replaced by less, and their folder reads as one table."""

from datetime import datetime

import pandas as pd
import pytest

from gdspark.storage import staging
from tests.app.sales import days, window

pytestmark = pytest.mark.slow
DATED = ("--date-column", "day")


@pytest.fixture
def score(predict, tmp_path):
    """`predict` on these rows, saved under a name that each night may use again."""

    def run(rows, *flags, name="tonight.parquet", check=True):
        file = tmp_path / name
        rows.to_csv(file, index=False) if file.suffix == ".csv" else rows.to_parquet(
            file, index=False
        )
        return predict("--input", file, *flags, check=check)

    return run


@pytest.fixture
def holds(tmp_path):
    def check(*parts):
        files = sorted((tmp_path / "scores").glob("gdspark.*"))
        read = pd.read_csv if ".csv" in files[0].name else pd.read_parquet
        assert sorted(pd.concat(map(read, files)).units) == sorted(pd.concat(parts).units)
        assert (tmp_path / "scores" / "_SUCCESS").exists()

    return check


@pytest.mark.parametrize("name", ["tonight.parquet", "tonight.csv"])
def test_a_late_row_does_not_delete_its_day(score, holds, table, name):
    first, late, second = days(table, 1, 2).head(59), table[59:60], days(table, 2, 3)
    score(first, *DATED, name=name)
    outcome = score(pd.concat([late, second]), *DATED, name=name, check=False)
    outcome.failed(2, "59 of 59 on 2024-03-01", "--replace")
    holds(first)
    assert "all for rows that it scored again" in score(days(table, 1, 3), *DATED, name=name).out
    holds(days(table, 1, 3))


def test_an_early_row_is_not_lost_to_its_larger_day(score, holds, table):
    score(table[:61], *DATED)
    score(table[61:120], *DATED, check=False).failed(2, "1 of 1 on 2024-03-02")
    holds(table[:61])


def test_a_window_does_not_delete_the_days_that_its_input_lacks(score, holds, table):
    score(table, *window(1, 8))
    score(days(table, 4, 5), *window(1, 8), check=False).failed(2, "60 of 60 on 2024-03-01")
    holds(table)
    outcome = score(days(table, 4, 5), *window(3, 8), "--replace")
    assert "does not have: 60 of 60 on 2024-03-03." in outcome.out
    assert outcome.record["counts"]["rows_removed"] == {"2024-03-03": 60}
    holds(days(table, 1, 3), days(table, 4, 5))


def test_another_filter_or_input_for_a_day_is_no_rerun(predict, score, holds, table):
    predict(*window(1, 2), "--filter", "price < 3")
    predict(*window(1, 2), "--filter", "price >= 3", check=False).failed(2, "--replace")
    score(table.eval("units = units + 1"), *window(1, 2), check=False).failed(2, "--replace")
    holds(days(table, 1, 2).query("price < 3"))


def test_a_day_that_is_asked_for_again_may_have_been_corrected(score, holds, table):
    score(table, *window(1, 3))
    corrected = table.eval("units = units + 1")
    assert "60 of 60 on 2024-03-02" in score(corrected, *window(2, 3)).out
    holds(days(table, 1, 2), days(corrected, 2, 3))


@pytest.mark.parametrize("name", ["other.parquet", "tonight.parquet"])
def test_another_undated_input_is_refused(score, holds, table, name):
    score(table[:100])
    score(table[100:], name=name, check=False).failed(2, "100 of 100", "--replace")
    holds(table[:100])
    score(table[:100], "--output-format", "csv", name=name)
    score(table[100:], "--replace", name=name)
    holds(table[100:])


def test_last_nights_undated_rows_are_kept(score, holds, table):
    table = table.assign(day=table.day.where(table.index % 20 > 0))
    score(table[:60], *DATED)
    score(table[60:180], *DATED, check=False).failed(2, "3 of 3 with no date")
    holds(table[:60])
    score(table, *DATED)
    holds(table)


@pytest.mark.parametrize("spoilt", [{"store": "Paris"}, {"price": float("nan")}], ids=str)
def test_mostly_null_predictions_replace_nothing(score, holds, table, spoilt):
    score(table, *window(1, 2))
    bad = pd.concat([table[:29], table[29:].assign(**spoilt)])
    score(bad, *window(1, 2), check=False).failed(6, "31 of 60", "--max-null")
    score(table.assign(**spoilt), *window(1, 2), "--replace", check=False).failed(6, "60 of 60")
    holds(days(table, 1, 2))
    assert score(bad, *window(1, 2), "--max-null", 0.6).record["counts"]["null_predictions"] == 31


@pytest.mark.parametrize("name", ["tonight.csv", "tonight.parquet"])
def test_a_folder_has_one_layout(spark, score, table, name):
    table = table.assign(note="a")
    output = score(days(table, 1, 2), *DATED, name=name).output
    score(days(table, 2, 3)[table.columns[::-1]], *DATED, name=name)
    score(days(table, 3, 4).drop(columns="note"), *DATED, name=name)
    wider = score(days(table, 4, 5).assign(more=1), *DATED, name=name, check=False)
    wider.failed(2, "no column 'more'")
    found = spark.read.load(str(output), name[8:], header=True).toPandas()
    assert list(found.columns) == [*table.columns, "prediction"]
    assert sorted(found.units.astype(float)) == sorted(days(table, 1, 4).units)
    assert found.note.count() == 120


def test_a_column_takes_the_folders_type_if_its_values_fit(score, table):
    score(days(table, 1, 2).assign(code=7, size=0.5, note="a"), *DATED)
    output = score(days(table, 2, 3).assign(code=8.0, size=2, note=None), *DATED).output
    for code in ("A7", 7.5):
        rows = days(table, 3, 4).assign(code=code, size=1.0, note="b")
        score(rows, *DATED, check=False).failed(3, f"'code' holds '{code}'", "as bigint")
    found = pd.read_parquet(output)
    assert (set(found.code), set(found["size"]), set(found.note)) == ({7, 8}, {0.5, 2}, {"a", None})


def test_late_rows_at_the_same_path_are_no_correction(score, holds, table):
    score(table[:20], *window(1, 2))
    score(table[20:45], *window(1, 2), check=False).failed(2, "20 of 20 on 2024-03-01")
    mended = table[:45].assign(units=table.units.where(table.index > 3, 0.0))
    score(mended, *window(1, 2))
    holds(mended)


def test_one_day_of_a_window_is_not_replaced_by_nulls(score, table):
    score(table, *window(1, 5))
    outcome = score(table.assign(price=table.price[60:]), *window(1, 5), check=False)
    outcome.failed(6, "60 of the 60 predictions for 2024-03-01")


def test_another_date_column_does_not_repeat_the_rows(score, holds, table):
    rows = days(table, 1, 2).assign(shipped=table.day[200])
    score(rows, *DATED)
    score(rows, "--date-column", "shipped", check=False).failed(2, "another --date-column")
    holds(rows)


def test_rows_that_are_equal_but_for_a_lost_column_are_other_rows(score, table):
    score(table.head(3).assign(id=[1, 2, 3]))
    score(table.head(3).assign(order=[7, 8, 9]), check=False).failed(2, "3 of 3")


def test_a_window_with_no_rows(score, holds, table):
    score(table, *window(1, 3))
    score(table, *window(5, 6), check=False).failed(3, "--allow-empty-days")
    score(table, *window(5, 6), "--allow-empty-days")
    flags = (*window(2, 3), "--allow-empty-days")
    score(days(table, 1, 2), *flags, check=False).failed(2, "60 of 60 on 2024-03-02")
    score(days(table, 1, 2), *flags, "--replace")
    holds(days(table, 1, 2))


@pytest.mark.parametrize("format", ["csv", "json"])
def test_microseconds_are_kept(score, table, format):
    moment = pd.Series([datetime(2024, 3, 1, 12, 0, 0, 123456)] * 2, dtype="datetime64[us]")
    rows = table.head(2).assign(local=moment, utc=moment.dt.tz_localize("UTC"))
    for _ in range(2):
        (file,) = score(rows, "--output-format", format).output.glob("gdspark.*")
        assert file.read_text().count(":00.123456") == 4


@pytest.mark.parametrize(
    ("format", "codec", "end"), [("csv", "Gzip", "gz"), ("json", "BZip2", "bz2")]
)
def test_text_that_hadoop_compresses(spark, predict, format, codec, end):
    settings = {
        "mapreduce.output.fileoutputformat.compress": "true",
        "mapreduce.output.fileoutputformat.compress.codec": (
            f"org.apache.hadoop.io.compress.{codec}Codec"
        ),
    }
    try:
        for key, value in settings.items():
            spark.conf.set(key, value)
        for day in (1, 2, 2):
            output = predict(*window(day, day + 1), "--output-format", format).output
    finally:
        for key in settings:
            spark.conf.unset(key)
    assert len(list(output.glob(f"gdspark.*.{format}.{end}"))) == 2
    assert spark.read.load(str(output), format, header=True).count() == 120


@pytest.mark.parametrize("stray", [b"half", b"more"])
def test_only_the_rows_that_were_scored_are_moved_in(score, holds, table, monkeypatch, stray):
    def with_a_failed_attempt(folder):
        (name,) = folder.sizes()
        data = (folder / name).read()
        left = data[: len(data) // 2] if stray == b"half" else data + data[-40:]
        (folder / name.replace("part-00000-", "part-00000-attempt0-")).write(left)
        return written(folder)

    written = staging.written
    score(table[:10], name="in.csv")
    monkeypatch.setattr(staging, "written", with_a_failed_attempt)
    outcome = score(table, name="in.csv", check=False)
    assert outcome.code == (0 if stray == b"half" else 7)
    holds(table if stray == b"half" else table[:10])


def test_json_keeps_its_order_of_names(score, table):
    score(days(table, 1, 2), *DATED, "--output-format", "json")
    output = score(days(table, 2, 3)[table.columns[::-1]], *DATED, "--output-format", "json").output
    found = [list(pd.read_json(file, lines=True)) for file in output.glob("gdspark.*")]
    assert found == [[*table.columns, "prediction"]] * 2
