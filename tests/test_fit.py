"""Small inputs with known answers, through `gdspark.fit`."""

import json

import numpy as np
import pytest

import gdspark
from tests import nist
from tests.frames import column, frame, from_arrays


def test_the_course_exercise(spark, reference):
    df = spark.read.csv(str(reference / "ng" / "ex1data1.txt"), "x double, y double")
    assert gdspark.cost(df, "y", ["x"], theta=[0, 0]) == pytest.approx(32.07, abs=0.005)
    assert gdspark.cost(df, "y", ["x"], theta=[-1, 2]) == pytest.approx(54.24, abs=0.005)
    assert gdspark.fit(df, "y", ["x"]).theta == pytest.approx([-3.89578, 1.19303], abs=5e-6)


@pytest.mark.parametrize("one_pass", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_course_descent(spark, reference, one_pass):
    df = spark.read.csv(str(reference / "ng" / "ex1data1.txt"), "x double, y double")
    model = gdspark.fit(
        df, "y", "x", learning_rate=0.01, max_iterations=1500, tolerance=0, one_pass=one_pass
    )
    assert model.theta == pytest.approx([-3.6303, 1.1664], abs=5e-5)


@pytest.mark.parametrize("name", nist.DIGITS)
@pytest.mark.parametrize(
    "partitions", [3, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 17))]
)
def test_nist(spark, reference, name, partitions):
    case = nist.load(reference, name)
    order = np.random.default_rng(partitions).permutation(len(case.y))
    df, names = from_arrays(spark, case.x[order], case.y[order], partitions)
    case.check(gdspark.fit(df, "y", names, intercept=case.intercept))


X1, X2 = np.array([0.001, 0.002, 0.003, 0.004]), np.array([2e6, 1e6, 4e6, 3e6])


@pytest.mark.parametrize(
    ("columns", "settings", "expected"),
    [
        ({"x": [100, 200, 300], "y": [200, 400, 600]}, {}, [2]),
        ({"x1": X1, "x2": X2, "y": 1000 * X1 + X2 / 1e6}, {}, [1000, 1e-6]),
        ({"x1": X1, "x2": X2, "y": (1000 * X1 + X2 / 1e6) * 1e-8}, {}, [1e-5, 1e-14]),
        ({"one": [1, 1, 1], "x": [1, 2, 3], "y": [12, 14, 16]}, {"intercept": False}, [10, 2]),
        ({"one": [1, 1, 1], "x": [1, 2, 3], "y": [12, 14, 16]}, {}, [0, 2]),
    ],
)
def test_known_coefficients(spark, columns, settings, expected):
    model = gdspark.fit(frame(spark, **columns), "y", list(columns)[:-1], **settings)
    np.testing.assert_allclose(list(model.coefficients.values()), expected, rtol=1e-12)
    assert [model.terms[name].aliased for name in model.coefficients] == [not b for b in expected]


def test_a_constant_label(spark, tmp_path):
    model = gdspark.fit(frame(spark, x=[1, 2, 3], y=[5, 5, 5]), "y", "x")
    assert (model.intercept, model.coefficients, model.metrics["r2"]) == (5, {"x": 0}, None)
    assert "the label is constant" in model.summary()
    model.save(tmp_path)
    json.loads(next(tmp_path.rglob("model.json")).read_text(), parse_constant=pytest.fail)


def test_missing_values_are_dropped_counted_and_scored_as_null(spark):
    df = frame(spark, x=[1.0, None, 3.0, float("nan"), 5.0], y=[2, 4, 6, 8, 10])
    model = gdspark.fit(df, "y", "x")
    assert (model.rows_used, model.rows_dropped, model.dropped_by_column) == (3, 2, {"x": 2})
    assert column(model.predict(df)) == pytest.approx([2, None, 6, None, 10])
    with pytest.raises(gdspark.InputError, match=r"2 of 5 rows lack a value \('x' in 2\)"):
        gdspark.fit(df, "y", "x", missing="error")


def test_a_zero_weight_is_no_observation(spark):
    df = frame(spark, x=[1, 2, 3, 4], y=[1, 2, 3, 10], w=[1, 1, 1, 0])
    model = gdspark.fit(df, "y", "x", weight="w")
    assert (model.metrics["r2"], model.evaluate(df)["r2"]) == pytest.approx((1, 1))
    assert model.degrees_of_freedom == 1


def test_a_warm_start_goes_by_term_name(spark):
    df = frame(spark, a=[1, 2, 3, 5], b=[2, 1, 4, 3], y=[1, 3, 2, 9])
    first = gdspark.fit(df, "y", ["a", "b"])
    again = gdspark.fit(df, "y", ["b", "a"], initial=first, learning_rate=0.01)
    assert again.costs[0] == pytest.approx(first.costs[-1])
    assert (again.iterations, again.converged) == (1, True)


def test_a_warm_start_with_no_intercept_keeps_every_level(spark):
    df = frame(spark, c=["a", "b", "a", "b"], y=[1, 5, 3, 9])
    settings = {"categorical": "c", "intercept": False}
    first = gdspark.fit(df, "y", "c", **settings)
    assert gdspark.fit(df, "y", "c", initial=first, **settings).costs[0] == pytest.approx(1.25)


@pytest.mark.slow
def test_huber_on_a_mostly_constant_label_takes_few_passes(spark, path):
    df = frame(spark, x=list(range(10)), y=[0, 0, 7, 0, 0, 0, 0, 30, 0, 0])
    model = gdspark.fit(df, "y", "x", loss="huber")
    assert model.converged and model.passes < 50
    np.testing.assert_allclose(model.theta, 0, atol=1e-9)
