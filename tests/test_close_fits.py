"""Residuals so small beside the label that its moments lose them in rounding."""

import numpy as np
import pytest

import gdspark
from tests.arrays import Arrays

NO_FIGURE = "too nearly so for moments"


def close_fit(slope, noise, rows=2000):
    x, error = np.random.default_rng(0).normal(size=(2, rows))
    return Arrays(x, slope * x + noise * error)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("slope", "noise"), [(3e6, 1), (2, 1e-9)])
def test_moments_give_no_figure_and_the_reason_where_rows_give_the_figure(slope, noise, intercept):
    data = close_fit(slope, noise)
    fit, exact = data.fit(rows=False, intercept=intercept), data.fit(intercept=intercept)
    assert fit.metrics["rmse"] is fit.metrics["residual_sd"] is fit.standard_errors is None
    assert NO_FIGURE in fit.notes["rmse"] and NO_FIGURE in fit.notes["standard_errors"]
    assert (fit.theta[1], fit.metrics["r2"]) == pytest.approx((slope, 1))
    assert exact.metrics["rmse"] == pytest.approx(noise, rel=0.03)
    measured = data.fit(one_pass=True, intercept=intercept)
    assert data.passes == 2
    np.testing.assert_allclose(measured.standard_errors, exact.standard_errors, rtol=1e-5)


@pytest.mark.parametrize("slope", np.geomspace(1e3, 1e9, 25))
def test_a_figure_from_moments_is_right_or_absent(slope):
    data = close_fit(slope, 1)
    rmse = data.fit(rows=False).metrics["rmse"]
    assert rmse == pytest.approx(data.fit().metrics["rmse"], rel=0.01) or (
        rmse is None and slope > 1e5
    )


@pytest.mark.parametrize(("x", "y"), [([1, 2, 3], [5, 5, 5]), ([1, 2], [1, 4])])
def test_a_fit_that_must_be_exact_has_an_rmse_of_zero(x, y):
    assert Arrays(x, y).fit(rows=False).metrics["rmse"] == pytest.approx(0, abs=1e-7)


def test_groups_and_cross_validation(spark):
    df = spark.range(0, 2000, 1, 2).selectExpr("id % 2 AS g", "randn(1) AS x", "randn(9) AS e")
    df = df.selectExpr("g", "x", "IF(g = 0, 3e7, 3) * x + e AS y")
    model = gdspark.fit_groups(df, "y", "x", by="g")
    close, ordinary = model.table.orderBy("g").collect()
    assert (close.status, close.rmse, close.standard_errors["x"]) == ("ok", None, None)
    assert close.coefficients["x"] == pytest.approx(3e7)
    assert model.overview.metrics["rmse"] == pytest.approx(ordinary.rmse) == pytest.approx(1, 0.1)
    assert NO_FIGURE in model.summary()
    model.unpersist()
    result = gdspark.cross_validate(df.where("g = 0"), "y", "x", l2=[0.1, 0])
    assert (result.best.l2, result.best.rmse, set(result.best.fold_rmse)) == (0, None, {None})
    assert result.candidates[0].rmse > 1e5
    assert NO_FIGURE in result.summary()
    assert result.plot_path().lines
