"""A store of many days is one scan, however their levels differ."""

from datetime import date, timedelta

import pytest

import gdspark
from gdspark.daily import fit_days, store_days
from gdspark.engine import grouping

FIRST = date(2024, 1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("by", [(), "g"])
def test_days_whose_levels_differ(spark, tmp_path, monkeypatch, by):
    def merged(partial, *rest):
        plans.append(partial._jdf.queryExecution().optimizedPlan().treeString())
        return original(partial, *rest)

    rows = spark.range(240).selectExpr(
        f"date_add(DATE'{FIRST}', int(id div 40)) AS day",
        "id % 2 AS g",
        "string(id div 40 + id % 3) AS c",
        "cos(id) AS x",
        "sin(id * id) + id % 3 AS y",
    )
    for n in range(6):
        window = {"start": FIRST + timedelta(n), "end": FIRST + timedelta(n + 1)}
        store_days(rows, "y", "x", categorical="c", by=by, day="day", uri=tmp_path, **window)
    plans, original = [], grouping.merged
    monkeypatch.setattr(grouping, "merged", merged)
    model = fit_days(spark, tmp_path, end=window["end"], cache=False)
    found = model.table.where("g = 1").head() if by else model
    whole = gdspark.fit(rows.where("g = 1") if by else rows, "y", "x", categorical="c")
    assert found.coefficients == pytest.approx(whole.coefficients)
    assert plans[0].count("parquet") == 1
