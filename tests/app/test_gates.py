from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import gdspark
from gdspark.app.drift import Drift, drifts
from gdspark.app.gates import Contest, Coverage, Evidence, objections
from gdspark.app.options import Gates
from gdspark.core.result import RowCounts
from tests.frames import frame

FOUND = Evidence(
    RowCounts(50, 50, 0, {"a": 1, "b": 50}),
    {"the fit": 0.9, "the holdout": 0.8},
    fitted_share=0.75,
    holdout_rmse=2.2,
    coverage=Coverage(100, 10),
    contest=Contest(2.2, 2.0, 99, 100, 1),
    drifts=[Drift("price", -2.0, -3.0, 0.1), Drift("noise", 0.001, 0.01, 0.01)],
)


@pytest.mark.parametrize(
    ("gate", "passes", "fails", "said"),
    [
        ("max_dropped", 0.5, 0.49, "50 of 100 rows were dropped for a missing value, most often"),
        ("min_rows", 50, 51, "50 rows were used"),
        ("min_r2", 0.8, 0.81, "R² is 0.8 on the holdout"),
        ("max_rmse", 2.2, 2.1, "holdout RMSE is 2.2"),
        ("max_unscored", 0.1, 0.09, "10 of the holdout's 100 rows got no prediction"),
        ("max_worsening", 0.1, 0.09, "against the published model's 2"),
        ("max_lost", 0.01, 0, "cannot score 1 of the 100"),
        ("max_drift", 0.5, 0.49, "price moved from -2 to -3"),
        ("min_fitted", 0.75, 0.76, "75.0% of groups"),
    ],
)
def test_each_gate_at_its_boundary(gate, passes, fails, said):
    lax = Gates(max_rmse=9, max_worsening=9)
    assert list(objections(replace(lax, **{gate: passes}), FOUND)) == []
    (objection,) = objections(replace(lax, **{gate: fails}), FOUND)
    assert said in objection


def test_an_undefined_figure_fails_its_gate():
    found = replace(FOUND, r2={"the fit": None}, holdout_rmse=None, fitted_share=0.0)
    found = replace(found, contest=Contest(None, None, 0, 0, 0))
    assert len(list(objections(Gates(min_r2=0, max_rmse=9, max_worsening=9), found))) == 4


def test_each_new_day_is_judged_alone():
    days = {date(2024, 3, 1): RowCounts(2000), date(2024, 3, 2): RowCounts(10, 20, 0, {"a": 20})}
    found = Evidence(RowCounts(50_000, 20), {}, days=days)
    dropped, few = objections(Gates(min_rows=1000), found)
    assert dropped.startswith("On 2024-03-02, 20 of 30") and few.startswith("On 2024-03-02, 10 ")


@pytest.mark.parametrize("intercept", [True, False])
def test_a_new_baseline_is_no_drift(spark, intercept):
    rng = np.random.default_rng(0)
    c, d, x = rng.choice(list("abc"), 60), rng.choice(list("pq"), 60), rng.normal(size=60)
    y = 1 + 2 * x + np.select([c == "a", c == "b"], [50, 3]) + 4 * (d == "q")
    df = frame(spark, c=c.tolist(), d=d.tolist(), x=x, y=y)
    settings = {"categorical": ["d", "c"], "intercept": intercept}
    before, after = (gdspark.fit(rows, "y", "x", **settings) for rows in (df.where("c != 'a'"), df))
    found = drifts(after, before)
    assert {"x", "c[c]", "d[q]"} <= {drift.term for drift in found}
    assert [drift.new for drift in found] == pytest.approx([d.published for d in found], abs=1e-9)
