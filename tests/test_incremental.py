from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

import gdspark
from gdspark.daily import fit_days, store_days
from gdspark.storage import days
from gdspark.storage.locations import locate

MODEL = {"label": "y", "features": ["x", "c"], "categorical": ["c"], "weight": "w"}


def day(n):
    return date(2024, 1, n)


@pytest.fixture(scope="module")
def rows(spark):
    """Four days. Level 'a', which sorts first, only comes on the last two."""
    return spark.range(0, 200, 1, 2).selectExpr(
        "date_add(DATE'2024-01-01', int(id div 50)) AS day",
        "id % 2 AS g",
        "1e6 + cos(id) + id / 50 AS x",
        "CASE WHEN id % 3 = 0 THEN 'b' WHEN id % 5 = 0 AND id > 100 THEN 'a' ELSE 'c' END AS c",
        "1 + id % 4 AS w",
        "IF(id % 40 = 7, NULL, 2 * cos(id) + sin(id * id)) AS y",
    )


def assert_same(model, full):
    assert list(model.terms) == list(full.terms)
    for found, term in zip(model.terms.values(), full.terms.values(), strict=True):
        expected = pytest.approx((term.estimate, term.standard_error), rel=1e-9)
        assert (found.estimate, found.standard_error) == expected
    assert model.rows == full.rows


def test_moments_add_save_and_fit_like_the_whole(rows, tmp_path):
    early, late = (
        gdspark.moments(rows.where(f"day {op} '2024-01-03'"), **MODEL) for op in ("<", ">=")
    )
    early.save(tmp_path)
    model = sum([gdspark.load(tmp_path), late]).fit()
    assert_same(model, gdspark.fit(rows, **MODEL))
    assert "needs the rows" in model.notes["mae"]
    with pytest.raises(gdspark.InputError, match="different columns"):
        early + gdspark.moments(rows, "y", "x")
    with pytest.raises(gdspark.SettingsError, match="need the rows"):
        early.fit(covariance="robust")


def test_days_are_replaced_never_counted_twice_and_never_skipped(spark, rows, tmp_path):
    def store(df, first, end, **more):
        store_days(df, **MODEL | more, day="day", start=day(first), end=day(end), uri=tmp_path)

    store(rows.where("day < '2024-01-03'").withColumn("y", rows.y + 9), 1, 3)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: store(rows, n, n + 1), [1, 4]))
    with pytest.raises(gdspark.InputError, match="No moments are stored for 2024-01-03"):
        fit_days(spark, tmp_path, end=day(5))
    assert fit_days(spark, tmp_path, end=day(5), allow_missing=True).rows.read == 150
    store(rows, 2, 4)
    killed = days.begin(locate(tmp_path), day(1), day(5))
    (killed.moments_of(day(1)) / "part-00000.parquet").write(b"PAR1")
    assert_same(fit_days(spark, tmp_path, end=day(5)), gdspark.fit(rows, **MODEL))
    window = fit_days(spark, tmp_path, start=day(1), end=day(3))
    assert_same(window, gdspark.fit(rows.where("day < '2024-01-03'"), **MODEL))
    with pytest.raises(gdspark.InputError, match="where was None and is now 'x > 0'"):
        store(rows, 1, 2, definition={"where": "x > 0"})
    with pytest.raises(gdspark.InputError, match="different columns"):
        store(rows, 1, 2, weight=None)
    with pytest.raises(gdspark.InputError, match="No rows are left"):
        store(rows, 9, 10)


def test_days_by_group(spark, rows, tmp_path):
    for first, end in ((1, 3), (3, 5)):
        store_days(rows, **MODEL, by="g", day="day", start=day(first), end=day(end), uri=tmp_path)
    row = fit_days(spark, tmp_path, end=day(5), cache=False).table.where("g = 1").head()
    assert row.coefficients == pytest.approx(
        gdspark.fit(rows.where("g = 1"), **MODEL).coefficients, rel=1e-9
    )


@pytest.mark.parametrize("zone", [None, UTC])
def test_bounds_may_be_datetimes_at_midnight(spark, rows, tmp_path, zone):
    window = {"start": datetime(2024, 1, 2, tzinfo=zone), "end": datetime(2024, 1, 4, tzinfo=zone)}
    store_days(rows, "y", "x", day="day", uri=tmp_path, **window)
    assert fit_days(spark, tmp_path, **window).rows.read == 100
    with pytest.raises(gdspark.SettingsError, match="within a UTC day"):
        fit_days(spark, tmp_path, end=datetime(2024, 1, 3, 12, tzinfo=zone))
