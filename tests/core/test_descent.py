import numpy as np
import pytest

from gdspark import DivergenceError, NotConvergedError, SettingsError
from gdspark.core import stopping
from tests.arrays import Arrays, plain_descent, regression

RULES = [{}, {"momentum": 0.8}, {"momentum": 0.8, "nesterov": True}]


@pytest.fixture
def course(reference):
    return Arrays(*np.loadtxt(reference / "ng" / "ex1data1.txt", delimiter=",").T)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("one_pass", [False, True])
def test_iterates_equal_the_textbook_loop(rule, one_pass):
    x, y = regression(1)
    data, start = Arrays(x, y), [1, -1, 0.5, 0]
    fit = data.fit(
        learning_rate=0.05,
        max_iterations=200,
        tolerance=0,
        initial=start,
        one_pass=one_pass,
        **rule,
    )
    path, costs = plain_descent(x, y, 0.05, 200, start=start, **rule)
    np.testing.assert_allclose(fit.history.path, path, rtol=0, atol=1e-11)
    np.testing.assert_allclose(fit.costs, costs, rtol=1e-11)
    assert (fit.stop_reason, data.passes) == ("max_iterations", 1 if one_pass else 201)


def test_standardising_is_the_textbook_loop_on_scaled_columns():
    x, y = regression(2)
    x *= [1e-3, 1, 1e4]
    fit = Arrays(x, y).fit(learning_rate=0.1, scaling="standardize", max_iterations=30, tolerance=0)
    path, costs = plain_descent((x - x.mean(0)) / x.std(0), y, 0.1, 30)
    np.testing.assert_allclose(fit.theta[1:], path[-1, 1:] / x.std(0), rtol=1e-10)
    np.testing.assert_allclose(fit.costs, costs, rtol=1e-10)


@pytest.mark.parametrize("scaling", ["none", "standardize", "whiten"])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("intercept", [True, False])
def test_a_rate_left_out_is_chosen_well(scaling, rule, intercept):
    data = Arrays(*regression(3))
    fit = data.fit(scaling=scaling, intercept=intercept, **rule)
    assert fit.converged
    np.testing.assert_allclose(fit.theta, data.fit(intercept=intercept).theta, atol=1e-4)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_default_fit_takes_the_summary_and_one_pass(noise):
    x, y = regression(4, noise=noise)
    data = Arrays(x, y)
    fit = data.fit()
    exact = np.linalg.lstsq(np.column_stack([np.ones(len(y)), x]), y, rcond=None)[0]
    np.testing.assert_allclose(fit.theta, exact, rtol=1e-12)
    assert (fit.iterations, data.passes, fit.converged) == (1, 2, True)


@pytest.mark.parametrize("rule", RULES)
def test_the_stated_stable_rate_is_where_the_textbook_loop_turns(rule):
    x, y = regression(5)
    with pytest.raises(DivergenceError) as caught:
        Arrays(x, y).fit(learning_rate=10, **rule)
    limit = caught.value.history.stable_rate
    assert plain_descent(x, y, limit * 0.99, 1500, **rule)[1][-1] < 1
    assert plain_descent(x, y, limit * 1.01, 1500, **rule)[1][-1] > 1e6
    with pytest.raises(DivergenceError):
        Arrays(x, y).fit(learning_rate=limit * 1.001, max_iterations=3, **rule)


@pytest.mark.parametrize(("rate", "recorded"), [(0.1, 21), (1e100, 2)])
def test_divergence_names_the_rate_and_keeps_finite_costs(rate, recorded):
    with pytest.raises(DivergenceError, match=r"largest stable rate is 4\.29e-05") as caught:
        Arrays([100, 200, 300], [200, 400, 600]).fit(learning_rate=rate)
    assert len(caught.value.costs) == recorded
    assert np.isfinite(caught.value.costs).all()
    assert caught.value.plot_cost().lines


@pytest.mark.parametrize("rule", RULES)
def test_a_tiny_rate_stalls(rule):
    fit = Arrays([1, 2, 3, 4], [2, 4, 6, 8]).fit(learning_rate=1e-8, tolerance=1e-4, **rule)
    assert (fit.stop_reason, fit.converged) == ("stalled", False)
    assert "before the minimum" in fit.notes["standard_errors"]


def test_it_stops_at_the_first_small_drop(course):
    fit = course.fit(learning_rate=0.01, tolerance=1e-5)
    drops = -np.diff(fit.costs)
    assert fit.converged and fit.standard_errors is not None
    assert drops[-1] < 1e-5 <= drops[:-1].min()


def test_momentum_overshoots_and_still_converges_sooner(course):
    fit = course.fit(learning_rate=0.01, tolerance=1e-5, momentum=0.9)
    assert fit.converged
    assert np.diff(fit.costs).max() > 0
    assert fit.iterations < course.fit(learning_rate=0.01, tolerance=1e-5).iterations


def test_the_course_answers(course):
    fit = course.fit(learning_rate=0.01, max_iterations=1500, tolerance=0)
    np.testing.assert_allclose(fit.theta, [-3.6303, 1.1664], atol=5e-5)


@pytest.mark.parametrize("unit", [1e-8, 1e8])
@pytest.mark.parametrize("settings", [{}, {"learning_rate": 0.05}, {"loss": "huber"}])
def test_the_default_stop_is_free_of_units(unit, settings):
    x, y = regression(6)
    plain, scaled = Arrays(x, y).fit(**settings), Arrays(x, y * unit).fit(**settings)
    assert scaled.iterations == plain.iterations
    np.testing.assert_allclose(scaled.theta, plain.theta * unit, rtol=1e-8)


def test_a_default_fit_that_cannot_converge_raises(monkeypatch):
    monkeypatch.setattr(stopping.OnGain, "__call__", lambda self, move: None)
    with pytest.raises(NotConvergedError, match="after 50 iterations"):
        Arrays([1, 2, 3], [1, 2, 4]).fit()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"learning_rate": 0}, "above 0"),
        ({"learning_rate": float("nan")}, "above 0"),
        ({"momentum": 1}, "not including 1"),
        ({"max_iterations": 2.5}, "count"),
        ({"tolerance": -1}, "at least 0"),
        ({"scaling": "standardise"}, "standardize"),
        ({"learnig_rate": 1}, "Did you mean 'learning_rate'"),
        ({"nesterov": True}, "needs momentum"),
        ({"intercept": "no"}, "true or false"),
        ({"intercept": 1}, "intercept is 1; use true or false"),
        ({"cache": 0.0}, "cache is 0.0; use true or false"),
        ({"categorical": {"a": 1}}, "categorical is {'a': 1}; use column names"),
        ({"initial": {0: 5, 1: 6}}, "use finite numbers"),
        ({"initial": [1]}, "has 1 values, but the model has 2"),
        ({"loss": "huber", "one_pass": True}, "squared loss"),
    ],
)
def test_a_bad_setting_is_named(keywords, message):
    with pytest.raises(SettingsError, match=message):
        Arrays([1, 2, 3], [1, 2, 4]).fit(**keywords)


def test_a_coefficient_that_has_hardly_moved_is_no_convergence():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    fit = Arrays(np.column_stack([1e4 * a, b / 100]), 100 * a + 2 * b + noise / 10).fit(
        scaling="none"
    )
    assert fit.stop_reason == "stalled"
    assert "before the minimum" in fit.notes["standard_errors"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"tolerance": 1e-5}, {"momentum": 0.5}, {"one_pass": True}, {"scaling": "standardize"}],
)
@pytest.mark.parametrize(("gap", "truth"), [(1e-5, [3, -1]), (1e-4, [0.5, 1.5])])
def test_a_flat_valley_is_no_convergence(settings, gap, truth):
    a, noise = np.random.default_rng(0).normal(size=(2, 1000))
    x = np.column_stack([a, a + gap * noise])
    data = Arrays(x, x @ truth)
    fit = data.fit(learning_rate=0.5, **settings)
    np.testing.assert_allclose(fit.theta[1:], [1, 1], atol=1e-3)
    assert not fit.converged
    assert fit.terms["x1"].interval is None
    np.testing.assert_allclose(data.fit().theta[1:], truth, rtol=1e-6)


@pytest.mark.parametrize("settings", [{}, {"tolerance": 1e-5}, {"l1": 0.01}, {"l2": 0.1}])
def test_coefficients_of_zero_and_copies_of_a_column_still_converge(settings):
    x, _ = regression(7)
    assert Arrays(x[:, [0, 1, 2, 0]], 3 * x[:, 0]).fit(learning_rate=0.1, **settings).converged


@pytest.mark.parametrize(("rows", "shown"), [(30, True), (100_000, False)])
def test_intervals_need_a_distance_that_is_small_beside_the_standard_error(rows, shown):
    data = Arrays(*regression(8, rows, 1))
    fit, exact = data.fit(learning_rate=0.1, tolerance=1e-5), data.fit()
    assert fit.converged
    assert (np.abs(fit.theta - exact.theta) < exact.standard_errors / 4).all() == shown
    assert (fit.standard_errors is not None) == shown


def test_a_numpy_boolean_is_a_boolean():
    assert Arrays([1, 2, 3], [1, 2, 4]).fit(intercept=np.False_).settings.intercept is False
