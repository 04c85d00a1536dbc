"""The holdout and the folds take no notice of the values."""

import numpy as np
import pandas as pd
import pytest

import gdspark
from gdspark.engine import splits
from tests.app.sales import MODEL, sales, window, write_days

TRIAL = ("--label", "conv", "--features", "arm", "--categorical", "geo")


def trial(n=100_000, seed=0):
    rng = np.random.default_rng(seed)
    arm = rng.integers(0, 2, n)
    conv = (rng.random(n) < 0.10 + 0.02 * arm).astype(int)
    return pd.DataFrame({"arm": arm, "geo": rng.choice(list("nsewc"), n), "conv": conv})


def save(table, file):
    {
        ".csv": lambda: table.to_csv(file, index=False),
        ".json": lambda: table.to_json(file, orient="records", lines=True),
        ".orc": lambda: table.to_orc(file),
        ".parquet": lambda: table.to_parquet(file),
    }[file.suffix]()
    return file


@pytest.mark.parametrize(
    "name",
    ["in.parquet", *(pytest.param(f"in.{e}", marks=pytest.mark.slow) for e in ("csv", "orc"))],
)
def test_an_ab_test_keeps_its_effect(train, tmp_path, name):
    outcome = train("--input", save(trial(), tmp_path / name), "--holdout", 0.2, columns=TRIAL)
    held = outcome.record["metrics"]["holdout"]["rows_used"]
    assert held == 100_000 - outcome.record["counts"]["rows_used"] == pytest.approx(20_000, abs=500)
    assert gdspark.load(outcome.output).coefficients["arm"] == pytest.approx(0.02, abs=0.007)


@pytest.mark.parametrize("shuffled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_cross_validation_of_an_ab_test(spark, tmp_path, shuffled):
    df = spark.read.parquet(str(save(trial(), tmp_path / "in.parquet")))
    df = df.repartition(3, "geo") if shuffled else df
    result = gdspark.cross_validate(df, "conv", "arm", l1=[0, 1], categorical="geo")
    assert result.best.l1 == 0
    assert result.best.fold_rmse == pytest.approx([0.313] * 5, abs=0.012)


@pytest.mark.parametrize(
    "key", [(), pytest.param(("--holdout-key", "id"), marks=pytest.mark.slow)], ids=len
)
def test_the_folds_are_independent_of_the_holdout(spark, command, tmp_path, monkeypatch, key):
    def counting(df, *arguments, **keywords):
        sizes.extend(row["count"] for row in df.groupBy(keywords["folds"]).count().collect())
        return cross_validate(df, *arguments, **keywords)

    sizes, cross_validate = [], gdspark.cross_validate
    monkeypatch.setattr(gdspark, "cross_validate", counting)
    file = save(sales(per_day=2500).reset_index(names="id"), tmp_path / "in.parquet")
    flags = ("--label", "units", "--features", "price", "--holdout", 0.2, "--folds", 5, *key)
    command("cross-validate", "--input", file, *flags, "--output", tmp_path / "m", "--no-report")
    assert sizes == pytest.approx([1600] * 5, abs=150)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
def test_the_holdout_depends_on_the_seed_and_not_on_the_features(train, table, tmp_path, name):
    flags = ("--input", save(table, tmp_path / name), "--holdout", 0.25, "--max-worsening", 0.5)
    first = train(*flags, columns=MODEL[:-1]).record["metrics"]["holdout"]
    for more in (("discount",), ("lp", "--derive", "ln(price) AS lp", "--no-cache")):
        root = ("--output", tmp_path / more[0])
        train(*flags, *root, columns=MODEL[:-1])
        rival = train(*flags, *root, columns=(*MODEL[:-1], *more)).record["metrics"]
        assert rival["published_on_holdout"]["rmse"] == pytest.approx(first["rmse"], rel=1e-9)
    reseeded = train(*flags, "--seed", 1, columns=MODEL[:-1]).record["metrics"]["holdout"]
    assert reseeded["rmse"] != pytest.approx(first["rmse"], rel=1e-4)


@pytest.mark.slow
def test_a_row_keeps_its_side_as_the_input_grows_moves_and_is_read_in_other_splits(
    train, table, tmp_path, conf
):
    def held(folder):
        flags = ("--input", tmp_path / folder, "--holdout", 0.25, *window(2, 3))
        return train(*flags).record["metrics"]["holdout"]

    write_days(table[table.day == table.day[60]], tmp_path / "one")
    first = held("one")
    write_days(table, tmp_path / "all")
    conf("spark.sql.files.maxPartitionBytes", "500")
    assert held("all") == pytest.approx(first, rel=1e-9)


@pytest.mark.slow
def test_files_of_one_name_and_order_are_split_differently(spark, tmp_path):
    for year in range(20):
        (tmp_path / str(year)).mkdir()
        pd.DataFrame({"store": range(30)}).to_parquet(tmp_path / str(year) / "rows.parquet")
    df = spark.read.parquet(f"{tmp_path}/*")
    held = df.where(splits.held_out([splits.place_in_files(df, None)], 0, 0.5))
    assert held.distinct().count() == 30


@pytest.mark.slow
def test_a_key_keeps_a_customer_on_one_side(train, tmp_path):
    table = sales(per_day=250).assign(customer=np.arange(1000) // 25)
    flags = ("--holdout", 0.25, "--holdout-key", "customer")
    record = train("--input", save(table, tmp_path / "in.csv"), *flags).record
    assert 0 < record["metrics"]["holdout"]["rows_used"] < 500
    assert record["metrics"]["holdout"]["rows_used"] % 25 == 0


def discrete(kind, rng, n):
    """x, y and the true slope. Nearly every row has many equals."""
    x = rng.integers(0, 2 if kind == "binary" else 5, n)
    if kind == "binary":
        return x, rng.binomial(1, 0.1 + 0.05 * x), 0.05
    if kind == "rating":
        return x, 1 + rng.binomial(4, 0.3 + 0.1 * x), 0.4
    return x, rng.poisson(0.5 + 0.25 * x), 0.25


@pytest.mark.slow
@pytest.mark.parametrize("identity", ["files", "content", "order"])
@pytest.mark.parametrize("kind", ["binary", "rating", "count"])
def test_over_many_seeds_shares_and_slopes_are_within_sampling_error(
    spark, tmp_path, kind, identity
):
    n, share, seeds = 20_000, 0.2, range(40)
    x, y, truth = discrete(kind, np.random.default_rng(len(kind)), n)
    df = spark.read.parquet(str(save(pd.DataFrame({"x": x, "y": y}), tmp_path / "in.parquet")))
    if identity == "content":
        df = splits.told_apart(df.selectExpr("*", f"{splits.content(df)} AS i"), "i")
    else:
        df, value = splits.in_order(df) if identity == "order" else (df, None)
        df = df.selectExpr("*", f"{value or splits.place_in_files(df, None)} AS i")
    sides = (f"{splits.held_out(['i'], seed, share)}" for seed in seeds)
    rows = df.selectExpr("x", "y", f"posexplode(array({', '.join(sides)})) AS (seed, held)")
    fits = gdspark.fit_groups(rows.where("NOT held"), "y", "x", by="seed", cache=False).table
    found = fits.selectExpr("rows", "coefficients.x AS b", "standard_errors.x AS e").toPandas()
    assert len(found) == len(seeds)

    whole = np.polyfit(x, y, 1)[0]
    # Leaving out a share at random moves a slope by √share of its own error.
    for z in (
        (n - found.rows - n * share) / np.sqrt(n * share * (1 - share)),
        (found.b - whole) / (found.e * np.sqrt(share)),
    ):
        assert abs(z.mean()) < 4 / np.sqrt(len(seeds)) and 0.6 < z.std() < 1.5
        assert z.abs().max() < 4.5
    assert ((found.b - truth).abs() < 4.5 * found.e).all()


def test_rows_that_differ_only_in_where_a_null_or_a_map_is_are_not_equal(spark):
    rows = "(1, NULL, map('a', 1)), (NULL, 1, map('a', 1)), (1, NULL, map('a', 2))"
    df = spark.sql(f"SELECT * FROM VALUES {rows}")
    assert df.selectExpr(splits.content(df)).distinct().count() == 3


@pytest.mark.slow
def test_nightly_files_in_one_order_do_not_hold_out_the_same_stores(train, table, tmp_path):
    def held(day):
        rows = table.head(60).assign(day=table.day[60 * (day - 1)])
        flags = ("--input", save(rows, tmp_path / "tonight.parquet"), *window(day, day + 1))
        return train(*flags, "--holdout", 0.5).record["metrics"]["holdout"]["rmse"]

    assert held(1) == pytest.approx(held(1), rel=1e-9) != held(2)
