"""The gates, from the command line."""

import numpy as np
import pandas as pd
import pytest

import gdspark
from tests.app.sales import MODEL, sales

pytestmark = pytest.mark.slow
BY_STORE = (*MODEL, "--categorical", "store")


@pytest.fixture
def on(train, tmp_path):
    def run(table, *flags, columns=MODEL, check=True):
        table.to_parquet(tmp_path / "in.parquet")
        source = ("--input", tmp_path / "in.parquet", "--holdout", 0.25)
        return train(*source, *flags, columns=columns, check=check)

    return run


def noisy(share):
    """Sales in which this share of rows is far noisier, and has no `coupon`."""
    table, rng = sales(per_day=500), np.random.default_rng(1)
    wild = rng.random(len(table)) < share
    units = table.units + wild * rng.normal(0, 40, len(table))
    return table.assign(units=units, coupon=np.where(wild, np.nan, rng.random(len(table))))


def test_a_model_that_scores_fewer_rows_does_not_win_by_it(on):
    table = noisy(0.42)
    on(table)
    worse = ("--label", "units", "--features", "coupon")
    outcome = on(table, "--max-worsening", 0.1, columns=worse, check=False)
    outcome.failed(6, "cannot score", "--max-lost", "on the same rows")
    scores = outcome.record["metrics"]["published_on_holdout"]
    assert scores["rows_lost"] / (scores["rows_lost"] + scores["rows_used"]) == pytest.approx(
        0.42, abs=0.07
    )
    assert scores["new_rmse"] > 2 * scores["rmse"]

    as_good = on(table, "--max-worsening", 0.1, columns=(*MODEL, "coupon"), check=False)
    assert "RMSE" not in as_good.failed(6, "--max-lost").err


@pytest.mark.parametrize("columns", [BY_STORE, (*MODEL, "--by", "store")], ids=["level", "group"])
def test_a_new_store_does_not_count_against_the_new_model(on, columns):
    table = noisy(0.3)
    table["store"] = table.store.where(table.coupon.notna(), "Vadsø")
    on(table[table.store != "Vadsø"], columns=columns)
    metrics = on(table, "--max-worsening", 0.1, columns=columns).record["metrics"]
    assert metrics["holdout"]["rmse"] > 5 * metrics["published_on_holdout"]["rmse"]


def test_a_level_whose_labels_are_late_is_lost_coverage(on):
    table = sales(per_day=500)
    on(table, columns=BY_STORE)
    late = table.assign(units=table.units.where(table.store != "Oslo"))
    on(late, "--max-worsening", 0.5, columns=BY_STORE, check=False).failed(6, "--max-lost")


@pytest.mark.parametrize("cause", ["missing value", "unfitted group"])
def test_max_rmse_is_not_met_by_leaving_rows_unscored(on, cause):
    table = noisy(1 / 3)
    columns = (*MODEL, "coupon")
    if cause == "unfitted group":
        table["store"] = table.store.where(table.coupon.notna(), table.index.astype(str))
        columns = (*MODEL, "--by", "store")
    on(table, "--max-rmse", 5, columns=columns, check=False).failed(6, "got no prediction")
    on(table, "--max-rmse", 5, "--max-unscored", 0.5, columns=columns)


def test_min_r2_holds_on_the_holdout_too(on):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 36)), columns=[f"x{i}" for i in range(36)])
    columns = ("--label", "x0", "--features", *table.columns[1:])
    outcome = on(table, "--min-r2", 0.5, columns=columns, check=False).failed(6, "on the holdout")
    assert outcome.record["metrics"]["r2"] > 0.5


def test_max_drift(on):
    on(sales(per_day=500), "--max-drift", 0.2)
    table = sales(per_day=500, seed=1)
    on(table, "--max-drift", 0.2)
    in_cents = on(table.assign(price=table.price * 100), "--max-drift", 0.2, check=False)
    in_cents.failed(6, "price moved from -2.", "--max-drift is 0.2")
    assert "discount" not in in_cents.err
    flipped = table.assign(price=-table.price).rename(columns={"price": "PRICE"})
    on(flipped, "--max-drift", 0.2, check=False).failed(6, "price moved from -2.")
    wild = table.assign(units=table.units.where(table.index % 200 > 0, 1e6))
    on(wild, "--max-drift", 0.2, check=False).failed(6, "--max-drift")
    assert gdspark.load(in_cents.output).coefficients["price"] < -2
    on(table, "--max-drift", 1, "--by", "store", check=False).failed(2, "--by")


@pytest.mark.parametrize("day", ["2207-01-01", "9999-12-31"])
def test_a_date_in_the_future_is_refused(train, day):
    train("--as-of", day, check=False).failed(2, "in the future")


@pytest.mark.parametrize("moments", [False, True])
def test_groups_leave_nothing_cached_in_the_callers_session(spark, train, nightly, moments):
    cached = len(spark._jsc.getPersistentRDDs())
    nightly(1, 3, "--by", "store") if moments else train("--by", "store")
    train("--by", "store", "--min-rows", 10_000, check=False).failed(6)
    assert len(spark._jsc.getPersistentRDDs()) == cached
