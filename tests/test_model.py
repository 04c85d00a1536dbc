"""Scoring, saving and loading."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from chispa import assert_df_equality
from pyspark.ml.linalg import Vectors

import gdspark
from gdspark.core.design import Design, Feature
from tests.frames import column, frame


@pytest.fixture(scope="module")
def model(spark):
    city = ["Oslo", "Bergen"] * 3
    df = frame(spark, x=[1, 1, 2, 2, 3, 3], city=city, y=[13.0, 3.5, 15.0, 4.0, 17.0, 7.5])
    return gdspark.fit(df, "y", ["x", "city"], categorical=["city"], covariance="robust")


@pytest.fixture
def new(spark):
    city = ["Bergen", "Oslo", "Bodø", None, "Oslo"]
    return frame(spark, code=["007"] * 5, x=[1, 2, 1, 1, None], city=city, y=[4, 12, 0, 0, 0])


def test_spark_sql_and_pandas_agree(model, new):
    scored, expected = model.predict(new), pytest.approx([3, 15, None, None, None])
    assert_df_equality(scored.drop("prediction"), new)
    assert column(scored) == expected
    assert column(new.selectExpr(f"{model.to_sql()} AS prediction")) == expected
    assert column(model.predict(new.toPandas())) == expected


def test_evaluate_counts_unseen_levels(model, new):
    expected = {"rmse": 5**0.5, "mae": 2, "r2": 1 - 5 / 16}
    counts = {"rows_used": 2, "rows_dropped": 3, "rows_unseen": 1}
    assert model.evaluate(new) == pytest.approx(expected | counts)


@pytest.mark.parametrize("rows", [0, 10_000])
def test_a_sample_is_bounded_and_drawn_from_all_rows(spark, model, rows):
    df = spark.range(10_000).selectExpr("id AS x", "'Oslo' AS city", "id AS y")
    sample = model.sample(df, 200, rows)
    assert sample.prediction == pytest.approx(11 + 2 * sample.label)
    assert len(sample.label) == 200
    assert 4000 < sample.label.mean() < 6000


@pytest.mark.parametrize("size", [3, 40, 600])
def test_vectors_and_arrays_score_alike_at_any_size(spark, model, size):
    theta = np.arange(size + 1.0)
    model = replace(model, design=Design("y", (Feature("v", "vector", size=size),)), theta=theta)
    vectors = [
        Vectors.dense([1.0] * size),
        Vectors.sparse(size, [2], [5.0]),
        Vectors.sparse(size, [], []),
    ]
    df = spark.createDataFrame(
        [(v, v and v.toArray().tolist()) for v in [*vectors, None]], ["v", "a"]
    )
    expected = [theta.sum(), 15, 0, None]
    assert column(model.predict(df)) == column(model.predict(df.toPandas())) == expected
    assert column(df.selectExpr(f"{model.to_sql()} AS prediction")) == expected
    assert column(model.predict(df.selectExpr("a AS v"))) == expected
    assert model.predict(df).columns == ["v", "a", "prediction"]


def test_text_in_a_pandas_column_is_an_error(model, new):
    with pytest.raises(gdspark.InputError, match="'x' holds '12d'"):
        model.predict(new.toPandas().assign(x="12d"))


def test_everything_survives_saving(model, tmp_path):
    model.save(tmp_path)
    loaded = gdspark.load(tmp_path)
    for name in ("design", "settings", "terms", "metrics", "history", "rows", "passes"):
        assert getattr(loaded, name) == getattr(model, name)
    assert (loaded.summary(), loaded.to_sql()) == (model.summary(), model.to_sql())


def test_loading_and_scoring_with_no_jvm(model, tmp_path):
    model.save(tmp_path)
    program = (
        "import sys, gdspark, pandas; rows = pandas.DataFrame({'x': [2], 'city': ['Oslo']});"
        "print(gdspark.load(sys.argv[1]).predict(rows).prediction[0])"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, tmp_path],
        env={"PATH": "", "JAVA_HOME": "/absent"}, capture_output=True, check=True,
    )  # fmt: skip
    assert float(run.stdout) == pytest.approx(15)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: json.dumps(d | {"version": 99}), "format version 99.*Upgrade"),
        (lambda d: json.dumps(d)[:-9], "damaged"),
        (lambda d: json.dumps(d | {"theta": [1.0]}), "damaged"),
        (lambda d: json.dumps(d | {"theta": [float("nan")] * 4}), "holds NaN"),
        (lambda d: "[]", "not saved by gdspark"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(model, tmp_path, spoil, message):
    with pytest.raises(gdspark.StorageError, match="No model is published"):
        gdspark.load(tmp_path)
    model.save(tmp_path)
    file = next(tmp_path.rglob("model.json"))
    file.write_text(spoil(json.loads(file.read_text())))
    with pytest.raises(gdspark.StorageError, match=message):
        gdspark.load(file)
