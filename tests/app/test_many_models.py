"""Groups, stored days, sweeps and cross-validation, from the command line."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gdspark
from tests.app.sales import MODEL, days, least_squares, sales, write_days


def test_a_model_for_each_group(train, command, table, tmp_path):
    lone = pd.concat([table, table.head(1).assign(store="Vadsø")])
    lone.to_csv(tmp_path / "in.csv", index=False)
    source = ("--input", tmp_path / "in.csv")
    outcome = train(*source, "--by", "store", "--report", "--min-fitted", 0.75)
    assert outcome.record["counts"]["groups"]["ok"] == 3
    assert "Vadsø" in (outcome.version / "report.html").read_text()

    scores = tmp_path / "scores"
    command("predict", *source, "--model", outcome.output, "--output", scores)
    found = pd.concat(map(pd.read_csv, scores.glob("*.csv")))
    assert list(found[found.prediction.isna()].store) == ["Vadsø"]
    oslo = found[found.store == "Oslo"]
    a, b, c = least_squares(oslo)
    assert_allclose(oslo.prediction, a + b * oslo.price + c * oslo.discount, rtol=1e-9)


def test_adding_a_day_reads_only_that_days_files(nightly, table, tmp_path):
    nightly(1, 4)
    for file in (tmp_path / "sales").glob("day=2024-03-0[123]/*"):
        # Spark takes the schema from the first file's footer, so only the rows are destroyed.
        data = file.read_bytes()
        footer = int.from_bytes(data[-8:-4], "little") + 8
        file.write_bytes(data[:4] + b"\xff" * (len(data) - footer - 4) + data[-footer:])
    outcome = nightly(4, 5, "--report")
    assert_allclose(gdspark.load(outcome.output).theta, least_squares(table), rtol=1e-9)
    assert nightly(3, 4, check=False).code == 3


@pytest.mark.slow
def test_a_corrected_day_replaces_itself_in_a_rolling_window(nightly, table, tmp_path):
    nightly(1, 3)
    nightly(4, 5, check=False).failed(3, "2024-03-03")
    assert nightly(4, 5, "--allow-missing-days").record["counts"]["rows_used"] == 180
    nightly(3, 4)
    corrected = days(sales(seed=1), 3, 4)
    write_days(corrected, tmp_path / "sales")
    nightly(3, 4)
    outcome = nightly(4, 5, "--window-days", 2)
    wanted = least_squares(pd.concat([corrected, days(table, 4, 5)]))
    assert_allclose(gdspark.load(outcome.output).theta, wanted, rtol=1e-9)
    assert "filter" in nightly(4, 5, "--filter", "price > 2", check=False).err


@pytest.mark.slow
def test_groups_by_stored_days_with_gates(nightly, table):
    flags = ("--by", "store", "--holdout", 0.2, "--max-worsening", 0.5)
    nightly(1, 3, *flags)
    record = nightly(3, 5, *flags).record
    assert record["counts"]["groups"] == {"ok": 3}
    assert record["metrics"]["published_on_holdout"]["rmse"] > 0
    nightly(3, 5, *flags, "--max-rmse", 0.01, check=False).failed(6, "--max-rmse")


def test_a_sweep_recommends_a_rate_that_converges(spark, command, train, parquet, tmp_path):
    flags = ("--input", parquet, *MODEL, "--output", tmp_path / "sweep", "--learning-rates")
    outcome = command("sweep", *flags, 1e-7, 0.05, 1)
    found = pd.read_csv(outcome.output / "sweep.csv")
    assert list(found.verdict) == ["too slow", "good", "diverging"]
    assert (outcome.output / "sweep.png").stat().st_size > 1000
    assert outcome.record["metrics"]["recommended"] == {"learning_rate": 0.05, "momentum": 0}
    command("sweep", *flags, 1, 2, check=False).failed(4, "Every rate diverges")


def test_cross_validation_publishes_the_best_model(spark, command, table, parquet, tmp_path):
    flags = ("--input", parquet, *MODEL, "--output", tmp_path, "--folds", 3)
    outcome = command("cross-validate", *flags, "--l2", 0, 10, 100)
    assert outcome.record["metrics"]["cross_validation"]["l2"] == 0
    assert_allclose(gdspark.load(tmp_path).theta, least_squares(table), rtol=1e-8)
    assert len(pd.read_csv(outcome.version / "validation.csv")) == 3
    assert "Cross-validation" in (outcome.version / "report.html").read_text()
