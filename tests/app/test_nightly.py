"""The store of days is whole, or says so."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gdspark
from gdspark.app.cli import main
from tests.app.sales import MODEL, days, least_squares, window, write_days

pytestmark = pytest.mark.slow


@pytest.fixture
def change(tmp_path):
    """Put these rows in place of a day's."""

    def write(day, rows):
        shutil.rmtree(tmp_path / "sales" / f"day=2024-03-0{day}", ignore_errors=True)
        write_days(rows, tmp_path / "sales")

    return write


@pytest.fixture
def current_is(tmp_path):
    def check(*parts):
        model, rows = gdspark.load(tmp_path / "model"), pd.concat(parts)
        assert model.rows_used == len(rows)
        assert_allclose(model.theta, least_squares(rows), rtol=1e-9)

    return check


@pytest.mark.parametrize("holdout", [("--holdout", 0.3), ()])
def test_a_day_of_tripled_labels_fails_min_r2(nightly, change, table, tmp_path, holdout):
    history = pd.concat([days(table, 1, 4)] * 100)
    write_days(history, tmp_path / "sales")
    nightly(1, 4, "--min-r2", 0.5, *holdout)
    change(4, days(table, 4, 5).eval("units = 3 * units"))
    outcome = nightly(4, 5, "--min-r2", 0.5, *holdout, check=False)
    outcome.failed(6, "on the holdout" if holdout else "on this run's days")
    assert outcome.record["metrics"]["r2"] > 0.5


def test_a_day_that_fails_a_gate_counts_only_once_it_is_accepted(
    nightly, change, current_is, table
):
    gate, thin = ("--min-rows", 50), days(table, 3, 4).head(5)
    change(3, thin)
    nightly(1, 4, *gate, check=False).failed(6, "On 2024-03-03, 5 rows")
    nightly(1, 3, *gate)
    nightly(3, 4, *gate, check=False).failed(6, "On 2024-03-03, 5 rows", "--accept-days")
    nightly(4, 5, *gate, check=False).failed(3, "2024-03-03", "--accept-days")
    nightly(4, 5, *gate, "--allow-missing-days")
    current_is(days(table, 1, 3), days(table, 4, 5))
    nightly(3, 4, *gate, "--accept-days", check=False).failed(6, "has stored 2024-03-03")
    nightly(4, 5, *gate)
    current_is(days(table, 1, 3), thin, days(table, 4, 5))


def test_a_rerun_that_fails_a_gate_leaves_the_good_day(nightly, change, current_is, table):
    nightly(1, 4)
    change(3, days(table, 3, 4).assign(price=lambda rows: rows.price.where(rows.index % 4 == 0)))
    nightly(3, 4, check=False).failed(6, "On 2024-03-03, 45 of 60 rows were dropped")
    nightly(4, 5)
    current_is(table)


@pytest.mark.parametrize(
    "flags", [(), ("--by", "store", "--holdout", 0.2, "--max-rmse", 9, "--report")], ids=len
)
def test_a_day_with_no_rows_is_recorded_when_asked(nightly, change, table, flags):
    change(3, table.head(0))
    nightly(1, 3, *flags)
    nightly(3, 4, *flags, check=False).failed(3, "2024-03-03", "--allow-empty-days")
    blocked = nightly(4, 5, *flags, check=False).failed(3, "2024-03-03", "--allow-empty-days")
    nightly(3, 4, *flags, "--allow-empty-days")
    caught_up = gdspark.load(blocked.output).rows.used
    assert caught_up == nightly(4, 5, *flags).record["counts"]["rows_used"] > 120


def test_a_day_is_never_replaced_by_less_unasked(nightly, change, current_is, table):
    nightly(1, 5)
    change(2, days(table, 2, 3).head(1))
    nightly(2, 3, check=False).failed(3, "1 against 60 on 2024-03-02", "--replace")
    change(2, table.head(0))
    for first, after in ((2, 3), (1, 5)):
        nightly(first, after, check=False).failed(3, "2024-03-02", "--allow-empty-days")
    current_is(table)
    assert "from 60 stored rows to 0" in nightly(2, 3, "--allow-empty-days").err
    current_is(days(table, 1, 2), days(table, 3, 5))
    change(3, days(table, 3, 4).head(7))
    nightly(3, 4, "--replace")
    current_is(days(table, 1, 2), days(table, 3, 4).head(7), days(table, 4, 5))


@pytest.mark.parametrize("order", ["4213", "1432"])
def test_days_in_any_order_end_in_the_whole_model(nightly, current_is, table, order):
    codes = [nightly(int(day), int(day) + 1, check=False).code for day in order]
    assert codes == {"4213": [0, 0, 0, 0], "1432": [0, 3, 3, 0]}[order]
    current_is(table)


def test_a_rolling_window_catches_up_under_its_own_date(nightly, current_is, table, tmp_path):
    flags = ("--window-days", 2)
    nightly(4, 5, *flags, "--as-of", "2024-03-05", check=False).failed(3, "2024-03-03")
    nightly(3, 4, *flags, check=False).failed(3, "2024-03-02")
    current_is(days(table, 3, 5))
    with pytest.raises(gdspark.StorageError, match="No model"):
        gdspark.load(tmp_path / "model", as_of=date(2024, 3, 4))


def test_days_at_once_end_in_the_whole_model(spark, nightly, current_is, table, tmp_path):
    def run(day):
        flags = ("--input", tmp_path / "sales", "--moments", tmp_path / "moments", "--no-report")
        words = ("train", *flags, "--output", tmp_path / "model", *MODEL, *window(day, day + 1))
        return main(list(map(str, words)))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run, [4, 2, 1, 3])) <= {0, 3}
    current_is(table)


@pytest.mark.parametrize(
    ("pattern", "spoil"),
    [
        ("days.json", lambda data: data[:99]),
        ("days.json", None),
        ("*/*/*.parquet", lambda data: b""),
        ("*/*/*.parquet", lambda data: bytes(len(data))),
        ("*/*/*.parquet", None),
    ],
)
def test_a_damaged_day_is_exit_7_until_it_is_run_again(
    nightly, current_is, table, tmp_path, pattern, spoil
):
    nightly(1, 3)
    nightly(2, 3)
    (file,) = (tmp_path / "moments").glob(f"000002.*/{pattern}")
    file.write_bytes(spoil(file.read_bytes())) if spoil else file.unlink()
    nightly(3, 5, check=False).failed(7, "--start 2024-03-02 --end 2024-03-03")
    nightly(2, 3)
    nightly(3, 5)
    current_is(table)


def test_every_damaged_day_is_named_and_each_is_run_once(nightly, current_is, table, tmp_path):
    for day in (1, 2):
        nightly(day, day + 1)
    for file in (tmp_path / "moments").glob("*/days.json"):
        file.write_bytes(b"")
    nightly(3, 5, check=False).failed(7, "2024-03-01 to 2024-03-02", "has stored 2024-03-03")
    nightly(2, 3, check=False).failed(7, "has stored 2024-03-02")
    nightly(1, 2)
    current_is(table)


@pytest.mark.parametrize("flags", [("--window-days", 2), ("--l2", 5)], ids=str)
def test_a_rerun_with_other_settings_leaves_the_current_model(nightly, current_is, table, flags):
    nightly(1, 5)
    assert "It has other settings" in nightly(3, 4, *flags).err
    current_is(table)


def test_a_day_with_no_label_can_be_accepted(nightly, change, current_is, table):
    change(3, days(table, 3, 4).assign(units=float("nan")))
    nightly(1, 3)
    nightly(3, 4, "--accept-days", check=False).failed(6, "has stored 2024-03-03")
    nightly(4, 5)
    current_is(days(table, 1, 3), days(table, 4, 5))


def test_a_damaged_model_by_group_is_exit_7(train, predict):
    first, second = (train("--by", "store").version for _ in range(2))
    root = ("--model", first.parents[1])
    min((second / "groups").glob("*.parquet")).unlink()
    predict(*root, check=False).failed(7, "is gone")
    (second / "manifest.json").write_text('{"format": "gdspark-ver')
    predict(*root, check=False).failed(7, "manifest.json is damaged")


@pytest.mark.parametrize("name", ["br[1]", "{a,b}"])
def test_an_output_path_is_not_a_glob(nightly, predict, tmp_path, name):
    places = ("--moments", tmp_path / name / "days", "--output", tmp_path / name / "model")
    nightly(1, 3, *places, "--by", "store")
    assert nightly(3, 5, *places, "--by", "store").record["counts"]["rows_used"] == 240
    for _ in range(2):
        scores = predict("--model", places[-1], "--output", tmp_path / name / "scores")
        assert scores.record["counts"]["null_predictions"] == 0


def test_a_store_holds_no_sql(nightly, tmp_path):
    flags = ("--filter", "store != 'hunter2'", "--derive", "length('hunter3') AS unused")
    nightly(1, 2, *flags)
    (record,) = (tmp_path / "moments").glob("*/days.json")
    assert "hunter" not in record.read_text()


def test_a_quiet_day_with_an_empty_holdout_blocks_nothing(nightly, change, table):
    change(3, days(table, 3, 4).head(1))
    flags = ("--holdout", 0.05, "--holdout-key", "units")
    nightly(1, 3, *flags)
    assert nightly(3, 4, *flags, "--max-worsening", 1, check=False).code == 6
    assert "no row that can be scored" in nightly(3, 4, *flags).err
