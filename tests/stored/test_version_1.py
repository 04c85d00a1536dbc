"""What format version 1 stored still opens, scores and grows."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline, PipelineModel

import gdspark
from gdspark.app.cli import main
from gdspark.daily import fit_days, store_days
from tests.app.sales import window
from tests.stored.rows import FIT, FLAGS, design, predictions, rows

OLD, NEW, ALL = rows(1, 3), rows(3, 4), rows(1, 4)
NIGHT = {"start": date(2024, 3, 3), "end": date(2024, 3, 4)}


@pytest.fixture(scope="module")
def new(spark, tmp_path_factory):
    file = tmp_path_factory.mktemp("new") / "new.parquet"
    NEW.to_parquet(file)
    return spark.read.parquet(str(file))


def scored(model, df):
    return model.predict(df).toPandas().sort_values("id").prediction


def by_store(fitted):
    parts = [
        pd.Series(predictions(fitted[fitted.store == store], part), part.index)
        for store, part in NEW.groupby("store")
    ]
    return pd.concat(parts).sort_index()


@pytest.mark.parametrize("name", ["model", "csv-model"])
def test_a_model(stored, new, name):
    model = gdspark.load(stored / name)
    assert_allclose(model.predict(NEW).prediction, predictions(OLD, NEW))
    assert_allclose(scored(model, new), predictions(OLD, NEW))
    x, residuals = design(OLD), OLD.units - predictions(OLD, OLD)
    variance = np.linalg.inv(x.T @ x)[1, 1] * (residuals**2).sum() / 76
    assert model.terms["price"].standard_error == pytest.approx(variance**0.5)
    assert (model.rows_used, model.converged, model.degrees_of_freedom) == (80, True, 76)
    assert model.costs[-1] == pytest.approx((residuals**2).mean() / 2)

    model.save(stored / name, date(2024, 3, 3))
    again, first = (gdspark.load(stored / name, date(2024, 3, day)) for day in (3, 2))
    assert again.summary() == first.summary() == model.summary()
    assert (again.history, again.settings) == (model.history, model.settings)


def test_moments(stored, new):
    moments = gdspark.load(stored / "moments")
    assert_allclose(moments.fit().predict(NEW).prediction, predictions(OLD, NEW))
    (moments + gdspark.moments(new, **FIT)).save(stored / "moments")
    grown = gdspark.load(stored / "moments").fit()
    assert_allclose(grown.predict(NEW).prediction, predictions(ALL, NEW))


def test_groups(stored, new):
    groups = gdspark.load(stored / "groups")
    assert_allclose(scored(groups, new), by_store(OLD))
    groups.save(stored / "groups")
    assert_allclose(scored(gdspark.load(stored / "groups"), new), by_store(OLD))


@pytest.mark.parametrize("by", [(), "store"])
def test_a_store_of_days(spark, stored, new, by):
    uri = stored / ("days-by" if by else "days")
    store_days(new, **FIT, day="day", uri=uri, by=by, **NIGHT)
    for end, fitted in ((NIGHT["start"], OLD), (NIGHT["end"], ALL)):
        model = fit_days(spark, uri, end=end, cache=False)
        assert_allclose(scored(model, new), by_store(fitted) if by else predictions(fitted, NEW))


def test_a_pipeline(stored, new):
    def line(fitted):
        x, z = (np.c_[np.ones(len(t)), t.price, t["size"]] for t in (fitted, NEW))
        return z @ np.linalg.lstsq(x, fitted.units, rcond=None)[0]

    def transformed(model):
        return model.transform(new).select("prediction").toPandas().prediction

    old = PipelineModel.load(str(stored / "pipeline-model"))
    assert_allclose(transformed(old), line(OLD))
    assert old.stages[1].summary.numInstances == 80
    refit = Pipeline.load(str(stored / "pipeline")).fit(new)
    refit.write().overwrite().save(str(stored / "pipeline-model"))
    assert_allclose(transformed(PipelineModel.load(str(stored / "pipeline-model"))), line(NEW))


def test_a_folder_of_predictions(spark, stored):
    ALL.to_csv(stored / "in.csv", index=False)
    words = ["predict", "--input", stored / "in.csv", "--model", stored / "csv-model"]
    words += ["--date-column", "day", "--start", "2024-03-02", "--end", "2024-03-04"]
    assert main([*map(str, words), "--output", str(stored / "predictions")]) == 0
    found = pd.concat(map(pd.read_csv, stored.glob("predictions/*.csv"))).sort_values("id")
    assert list(found.id) == list(ALL.id)
    assert_allclose(found.prediction, predictions(OLD, ALL))


def night(stored, name, first, after, *flags):
    ALL.to_csv(stored / "in.csv", index=False)
    words = ["train", "--input", stored / "in.csv", *FLAGS, *window(first, after), "--no-report"]
    words += ["--moments", stored / name, "--output", stored / "out", *flags]
    return main(list(map(str, words)))


@pytest.mark.slow
def test_a_store_that_the_command_made(spark, stored, capsys):
    assert night(stored, "days-filtered", 3, 4, "--filter", "price > 3") == 3
    assert "filter was different" in capsys.readouterr().err
    assert night(stored, "days-filtered", 3, 4, "--filter", "price > 2") == 0
    found = gdspark.load(stored / "out").predict(NEW).prediction
    assert_allclose(found, predictions(ALL[ALL.price > 2], NEW))


@pytest.mark.slow
def test_an_old_day_is_not_replaced_by_less(spark, stored, tmp_path):
    few = spark.createDataFrame(OLD.head(3))
    window = {"start": date(2024, 3, 1), "end": date(2024, 3, 2)}
    with pytest.raises(gdspark.InputError, match="3 against 40 on 2024-03-01"):
        store_days(few, **FIT, day="day", uri=stored / "days", **window)


@pytest.mark.slow
@pytest.mark.parametrize("remedy", ["run again", "accept"])
def test_days_of_the_old_split_open_but_are_not_built_on_unasked(spark, stored, capsys, remedy):
    old = fit_days(spark, stored / "days-held", end=NIGHT["start"])
    assert 50 < old.rows_used < 70
    holdout = ("--holdout", 0.25)
    assert night(stored, "days-held", 3, 4, *holdout, "--allow-missing-days") == 3
    said = capsys.readouterr().err
    assert "--start 2024-03-01 --end 2024-03-03" in said and "--accept-old-split" in said
    assert not (stored / "out" / "versions").exists()
    if remedy == "accept":
        assert night(stored, "days-held", 3, 4, *holdout, "--accept-old-split") == 0
    else:
        assert night(stored, "days-held", 1, 3, *holdout) == 0
    assert 75 < gdspark.load(stored / "out").rows_used < 105
    assert night(stored, "days-held", 3, 4, *holdout) == 0


@pytest.mark.slow
def test_a_holdout_by_key_has_not_moved(spark, stored):
    flags = ("--holdout", 0.25, "--holdout-key", "id")
    before = fit_days(spark, stored / "days-held-by-key", end=NIGHT["start"])
    assert night(stored, "days-held-by-key", 3, 4, *flags) == 0
    assert night(stored, "again", 1, 3, *flags) == 0
    again = fit_days(spark, stored / "again", end=NIGHT["start"])
    # Version 1 ordered a CSV file's levels as text, so its θ has another baseline.
    assert_allclose(again.predict(ALL).prediction, before.predict(ALL).prediction)


def test_a_model_with_a_derived_column_and_a_date(spark, stored):
    NEW.to_csv(stored / "in.csv", index=False)
    words = ["predict", "--input", stored / "in.csv", "--model", stored / "derived-model"]
    words += ["--derive", "ln(price) AS lp", "--output", stored / "out"]
    assert main(list(map(str, words))) == 0
    x, z = (np.c_[design(t), np.log(t.price), [d.day for d in t.day]] for t in (OLD, NEW))
    (file,) = stored.glob("out/*.csv")
    assert_allclose(pd.read_csv(file).prediction, z @ np.linalg.lstsq(x, OLD.units, rcond=None)[0])


@pytest.mark.parametrize("part", ["groups/versions/*/groups", "days-by/*/moments/day=2024-03-01"])
def test_an_empty_part_is_an_error(spark, stored, part):
    next(stored.glob(f"{part}/*.parquet")).write_bytes(b"")
    with pytest.raises(gdspark.StorageError, match="is empty"):
        gdspark.load(stored / "groups")
        fit_days(spark, stored / "days-by", end=NIGHT["start"])
