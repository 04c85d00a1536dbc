"""Figures on new rows, and the true cause where there are none."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import gdspark
from tests.frames import frame

INF = float("inf")


@pytest.fixture(scope="module")
def model(spark):
    df = frame(spark, x=[1, 2, 3, 4], c=["a", "b"] * 2, w=[1] * 4, y=[1, 3, 3, 5])
    return gdspark.fit(df, "y", ["x", "c"], categorical="c", weight="w")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1.0, INF]}, "^Column 'y' holds infinity"),
        pytest.param({"x": [-INF, 1.0]}, "^Column 'x' holds infinity", marks=pytest.mark.slow),
        (
            {"c": ["z", "a"], "y": [1, None]},
            "None of the 2 rows.*'c' has a level that the model lacks, such as 'z', in 1; 'y' is "
            "missing in 1\\.",
        ),
        pytest.param({"w": [0, 0]}, ": 'w' is 0 in 2\\.", marks=pytest.mark.slow),
        pytest.param({"x": ["1", "12d"]}, "^Column 'x' holds '12d'", marks=pytest.mark.slow),
    ],
)
def test_the_cause_is_named(spark, model, change, message):
    df = frame(spark, **{"x": [1, 2], "c": ["a", "b"], "w": [1, 1], "y": [1, 2]} | change)
    with pytest.raises(gdspark.InputError, match=message):
        model.evaluate(df)


@pytest.mark.slow
def test_no_rows_and_no_known_group(spark):
    df = frame(spark, x=[1, 2, 4], k=[1] * 3, y=[1, 2, 3])
    groups = gdspark.fit_groups(df, "y", "x", by="k", cache=False)
    with pytest.raises(gdspark.InputError, match=": the group has no fitted model in 3"):
        groups.evaluate(df.selectExpr("x", "y", "2 AS k"))
    with pytest.raises(gdspark.InputError, match="no rows to score"):
        groups.evaluate(df.where("x < 0"))


@pytest.mark.parametrize(
    ("slope", "intercept"), [(3e6, 0), pytest.param(1, 1e13, marks=pytest.mark.slow)]
)
def test_figures_where_the_label_is_huge_beside_the_residuals(spark, slope, intercept):
    x, noise = np.arange(8.0), np.array([1, -1, -1, 1, -1, 1, 1, -1])
    exact = gdspark.fit(frame(spark, x=x, y=x), "y", "x")
    model = replace(exact, theta=np.array([intercept, slope], float))
    scores = model.evaluate(frame(spark, x=x, y=intercept + slope * x + noise))
    assert (scores["rmse"], scores["mae"]) == pytest.approx((1, 1), rel=1e-12)
    assert scores["r2"] == pytest.approx(1 - 1 / np.var(slope * x + noise), rel=1e-12)


def test_a_date_is_neither_scored_nor_merged_as_an_integer(spark):
    dated = frame(spark, x=("date", ["2024-01-01", "2024-01-03"]), y=[10, 12])
    numbered = frame(spark, x=[20240101, 20240103], y=[10, 12])
    moments = gdspark.moments(dated, "y", "x")
    for rows in (numbered, pd.DataFrame({"x": [20240101]})):
        with pytest.raises(gdspark.InputError, match=r"'x' has type integer.*type date"):
            moments.fit().predict(rows)
    others = gdspark.moments(numbered, "y", "x")
    for rows in (dated, pd.DataFrame({"x": [date(2024, 1, 1)]})):
        with pytest.raises(gdspark.InputError, match=r"'x' has type date.*type integer"):
            others.fit().predict(rows)
    with pytest.raises(gdspark.InputError, match="'x' has type date in some"):
        moments + others
