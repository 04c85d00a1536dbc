from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from sklearn.linear_model import ElasticNet, HuberRegressor, Ridge

from gdspark.core.settings import Settings
from gdspark.core.training import pose
from tests.arrays import Arrays, regression


def scikit(x, y, w, l1, l2, intercept=True):
    deviation = np.sqrt(np.cov(x, rowvar=False, aweights=w, ddof=0).diagonal())
    peer = Ridge(l2 * w.sum(), fit_intercept=intercept)
    if l1:
        peer = ElasticNet(
            l1 + l2, l1_ratio=l1 / (l1 + l2), fit_intercept=intercept, tol=1e-14, max_iter=10**6
        )
    peer.fit(x / deviation, y, sample_weight=w)
    return np.append(peer.intercept_, peer.coef_ / deviation)


@settings(max_examples=60)
@given(
    st.integers(0, 9999),
    st.sampled_from([(0, 0.5), (0.3, 0), (0.05, 0.2), (50, 0)]),
    st.booleans(),
    st.sampled_from([{}, {"one_pass": True}, {"scaling": "standardize", "momentum": 0.5}]),
)
def test_penalties_match_scikit_learn_with_exact_zeros(seed, penalties, intercept, method):
    x, y = regression(seed, 80, 6)
    x *= 10.0 ** np.arange(-2, 4)
    w = np.random.default_rng(seed).uniform(0.2, 2, 80)
    fit = Arrays(x, y, w).fit(l1=penalties[0], l2=penalties[1], intercept=intercept, **method)
    expected, size = scikit(x, y, w, *penalties, intercept), np.append(1, x.std(0))
    close = 1e-4 if "momentum" in method else 1e-9
    np.testing.assert_allclose(fit.theta * size, expected * size, atol=close)
    assert ((fit.theta == 0) == (expected == 0)).all()
    assert "penalty" in fit.notes["standard_errors"]


@pytest.mark.parametrize("l1", [1e-2, 1e-5])
@pytest.mark.parametrize("shape", ["powers", "more columns than rows", "copies"])
def test_lasso_reaches_the_optimum_on_hard_columns(shape, l1):
    x, y = regression(1, 30, 80 if shape == "more columns than rows" else 4)
    if shape == "powers":
        x = (x[:, :1] + 5) ** np.arange(1, 9)
    if shape == "copies":
        x = np.hstack([x, 2 * x])
    fit = Arrays(x, y).fit(l1=l1)
    pull = (y - fit.intercept - x @ fit.theta[1:]) @ ((x - x.mean(0)) / x.std(0)) / len(y)
    used = fit.theta[1:] != 0
    np.testing.assert_allclose(pull[used], l1 * np.sign(fit.theta[1:][used]), rtol=1e-4)
    assert np.abs(pull).max() <= l1 * 1.0001
    assert fit.iterations <= 3


def test_ridge_shares_an_effect_among_copies():
    x, y = regression(1, 50, 1)
    fit = Arrays(np.hstack([x, x]), y).fit(l2=0.1)
    assert fit.theta[1] == pytest.approx(fit.theta[2], rel=1e-12)
    assert not fit.aliased.any()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("l2", [0, 0.1])
def test_huber_matches_scikit_learn_with_gross_outliers(seed, l2, monkeypatch):
    # HuberRegressor has no setting for SciPy's ftol, whose default can stop it 4e-4 short.
    minimize = optimize.minimize
    monkeypatch.setattr(
        optimize,
        "minimize",
        lambda *args, options, **rest: minimize(*args, options=options | {"ftol": 1e-14}, **rest),
    )
    x, y = regression(seed, 1000, 5)
    rng = np.random.default_rng(seed)
    y[:100] += rng.normal(40, 40, 100)
    w, intercept, epsilon = rng.uniform(0.5, 2, 1000), seed % 3 > 0, 1.35 + seed % 2
    data = Arrays(x, y, w)
    fit = data.fit(loss="huber", l2=l2, intercept=intercept, epsilon=epsilon)
    deviation = np.sqrt(np.cov(x, rowvar=False, aweights=w, ddof=0).diagonal())
    peer = HuberRegressor(
        epsilon=epsilon, alpha=l2 * w.sum(), fit_intercept=intercept, tol=1e-9, max_iter=1000
    ).fit(x / deviation, y, w)
    expected = [peer.intercept_, *peer.coef_ / deviation, peer.scale_]
    np.testing.assert_allclose([*fit.theta, fit.scale], expected, atol=1e-4)
    assert data.passes <= 14


@pytest.mark.parametrize("spoiled", [0, 100])
def test_huber_where_most_rows_fit_exactly(spoiled):
    x = np.arange(20.0)
    fit = Arrays(x, 2 * x + 1 + spoiled * (x == 3)).fit(loss="huber")
    np.testing.assert_allclose(fit.theta, [1, 2], atol=1e-6)
    assert fit.converged


@pytest.mark.parametrize("sentinel", [999_999_999, 1e15, 1e20])
def test_how_far_out_an_outlier_lies_makes_no_difference(sentinel):
    x, y = regression(0, 2000)
    near, far = (
        Arrays(x, np.where(np.arange(2000) < 20, value, y)).fit(loss="huber")
        for value in (100, sentinel)
    )
    np.testing.assert_allclose([*far.theta, far.scale], [*near.theta, near.scale], atol=1e-4)
    assert far.converged


def test_ridge_on_columns_that_are_nearly_collinear_about_zero():
    x, y = regression(0)
    fit = Arrays(x + 1e7, y).fit(l2=0.01, intercept=False)
    stacked = np.vstack([x + 1e7, np.diag(np.sqrt(0.01 * len(y)) * x.std(0))])
    exact = np.linalg.lstsq(stacked, np.append(y, np.zeros(3)), rcond=None)[0]
    np.testing.assert_allclose(fit.theta[1:], exact, rtol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
def test_huber_on_a_label_that_is_mostly_zero(intercept):
    data = Arrays(np.arange(10), [0, 0, 7, 0, 0, 0, 0, 30, 0, 0])
    fit = data.fit(loss="huber", intercept=intercept)
    assert fit.converged and data.passes < 50
    np.testing.assert_allclose([*fit.theta, fit.scale], 0, atol=1e-9)


@pytest.mark.parametrize("share", [0.02, 0.2, 0.3])
@pytest.mark.parametrize(("level", "slope", "l2"), [(0, 0, 0), (5, 0, 0.1), (1e6, 0, 0), (1, 2, 0)])
def test_huber_on_any_label_that_most_rows_fit_exactly(share, level, slope, l2):
    x, _ = regression(0, 2000, 10)
    rng = np.random.default_rng(0)
    data = Arrays(
        x, level + slope * x[:, 0] + (rng.random(2000) < share) * rng.exponential(20, 2000)
    )
    fit = data.fit(loss="huber", l2=l2)
    assert fit.converged and data.passes < 50
    np.testing.assert_allclose(fit.theta, [level, slope, *[0] * 9], rtol=0, atol=1e-5)


def test_huber_keeps_its_scale_where_too_few_rows_fit_exactly():
    x, _ = regression(3, 2000, 10)
    rng = np.random.default_rng(3)
    y = (rng.random(2000) < 0.35) * rng.exponential(20, 2000)
    fit = Arrays(x, y).fit(loss="huber")
    plain = Arrays(x, y).fit(loss="huber", tolerance=0, max_iterations=60)
    assert fit.scale == pytest.approx(plain.scale, rel=1e-3) and fit.scale > 0.1


@pytest.mark.parametrize("level", [0, 5])
def test_a_huge_outlier_does_not_blur_a_mostly_constant_label(level):
    x, _ = regression(0, 500)
    y = np.full(500, float(level))
    y[:50], y[50] = 12, 1e20
    np.testing.assert_allclose(Arrays(x, y).fit(loss="huber").theta, [level, 0, 0, 0], atol=1e-9)


@pytest.mark.parametrize("piloted", [False, True])
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_huber_reaches_the_minimum_where_one_level_is_less_often_zero(share, piloted):
    """With a scale of 0, Huber loss is least absolute deviations: each level gets its median."""
    rng = np.random.default_rng(3)
    level = np.arange(808) % 8
    y = (rng.random(808) < np.where(level == 3, share, 0.08)) * rng.exponential(20, 808)
    data = Arrays(np.eye(8)[level][:, 1:], y)
    problem = pose(data.summary, Settings(loss="huber"), data.total)
    pilot = (lambda: partial(data.total)) if piloted else None
    solution = replace(problem, pilot=pilot).solve()
    assert solution.history.stop_reason == "converged"
    expected = np.median(y[level == 3]) * (np.arange(8) == 3)
    np.testing.assert_allclose(solution.theta, expected, atol=1e-6)
