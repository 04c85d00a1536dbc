"""Statistics against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import gdspark
from tests.arrays import Arrays, regression
from tests.frames import from_arrays

CASES = {
    "seed": st.integers(0, 9999),
    "weights": st.sampled_from([None, 1e-6, 1.0, 1e6]),
    "scale": st.sampled_from([1e-3, 1.0, 1e3]),
    "intercept": st.booleans(),
    "covariance": st.sampled_from(["classical", "robust"]),
}


def sample(seed, weights, scale):
    x, y = regression(seed, 40, 2)
    w = (
        np.ones(40)
        if weights is None
        else np.random.default_rng(seed).uniform(0.2, 3, 40) * weights
    )
    return x * [scale, 1], y / scale, w


def assert_like_statsmodels(fit, x, y, w, intercept, covariance):
    matrix = np.column_stack([np.ones(len(y)), x]) if intercept else x
    kind = "HC1" if covariance == "robust" else "nonrobust"
    peer = sm.WLS(y, matrix, w, hasconst=intercept).fit(method="qr", cov_type=kind, use_t=True)
    found = [[t.estimate, t.standard_error, t.t, t.p, *t.interval] for t in fit.terms.values()]
    expected = np.column_stack([peer.params, peer.bse, peer.tvalues, peer.pvalues, peer.conf_int()])
    np.testing.assert_allclose(found, expected, rtol=1e-8)
    assert fit.metrics == pytest.approx(
        {
            "rmse": np.sqrt(np.average(peer.resid**2, weights=w)),
            "mae": np.average(np.abs(peer.resid), weights=w),
            "r2": peer.rsquared,
            "adjusted_r2": peer.rsquared_adj,
            "residual_sd": np.sqrt(peer.scale),
            "f": peer.fvalue,
            "f_p": peer.f_pvalue,
        },
        rel=1e-8,
        abs=0,
    )


@given(**CASES)
def test_on_arrays(seed, weights, scale, intercept, covariance):
    x, y, w = sample(seed, weights, scale)
    fit = Arrays(x, y, w).fit(intercept=intercept, covariance=covariance)
    assert_like_statsmodels(fit, x, y, w, intercept, covariance)


@settings(max_examples=8)
@given(**CASES, levels=st.sampled_from([2, 4, 13]), partitions=st.sampled_from([1, 2, 7]))
def test_on_spark(spark, seed, weights, scale, intercept, covariance, levels, partitions):
    x, y, w = sample(seed, weights, scale)
    level = (np.arange(40) % levels).tolist()
    df, names = from_arrays(spark, x, y, partitions, c=level, w=w)
    model = gdspark.fit(
        df, "y", [*names, "c"], categorical=["c"], weight=weights and "w",
        intercept=intercept, covariance=covariance,
    )  # fmt: skip
    dummies = pd.get_dummies(level, drop_first=intercept, dtype=float)
    assert_like_statsmodels(model, np.hstack([x, dummies]), y, w, intercept, covariance)


def test_a_tiny_p_is_not_rounded_to_zero():
    x = np.tile([-1.0, -1, 1, 1], 8)
    term = Arrays(x, 19.86 / np.sqrt(30) * x + np.tile([1, -1], 16)).fit().terms["x0"]
    assert term.t == pytest.approx(19.86)
    assert 7e-19 < term.p < 9e-19


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("weight", [1e-160, 1e160])
def test_rescaling_the_weights_changes_no_robust_error(weight):
    x, y = regression(0)
    plain, scaled = (Arrays(x, y, np.full(200, w)).fit(covariance="robust") for w in (1, weight))
    np.testing.assert_allclose(scaled.standard_errors, plain.standard_errors)


@pytest.mark.parametrize("singletons", [2, 5])
def test_robust_f_with_levels_of_one_row_names_that_cause(singletons):
    x, y = regression(0, 50, 1)
    fit = Arrays(np.hstack([x, np.eye(50, singletons)]), y).fit(covariance="robust")
    assert fit.metrics["f"] is None
    assert "a level with one row" in fit.notes["f"]
