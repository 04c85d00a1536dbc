"""Other sizes, sources and features, through the Python API."""

import shutil
from datetime import date, timedelta

import numpy as np
from pyspark.ml import Pipeline
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler
from pyspark.ml.regression import LinearRegression

import gdspark
from gdspark.data.reading import read
from gdspark.data.source import Source
from tests.benchmarks import peers
from tests.benchmarks.harness import DATA, Contest, case, names, regression, stored, table
from tests.data.inputs import typed_sql


def _plain(name, title, rows, features, files=4):
    def make(spark):
        return peers.default_fit(table(spark, rows, features, files), names(features))

    make.__name__ = name
    case("shapes", title, 2)(make)


_plain("tiny", "Fit 1,000 × 3", 1000, 3, files=1)
_plain("fit_3", "Fit 7M × 3", 7_000_000, 3)
_plain("fit_20", "Fit 3M × 20", 3_000_000, 20)
_plain("fit_40", "Fit 1.5M × 40", 1_500_000, 40)
_plain("fit_300", "Fit 250k × 300", 250_000, 300)
_plain("small_files", "Fit 1M × 5 in 2,000 files", 1_000_000, 5, files=2000)


@case("shapes", "Fit 5M × 5 with gaps and a year column", 2)
def gaps(spark):
    def make():
        changed = ["IF(id % 50 = 0, NULL, x0) AS x0", "2000 + id % 25 AS x1", "x2", "x3", "x4", "y"]
        return regression(spark, 5_000_000, 5).selectExpr(*changed)

    df = spark.read.parquet(stored("5000000x5-gaps", make))
    return Contest(
        lambda: gdspark.fit(df, "y", names(5)).theta,
        lambda: peers.theta(peers.mllib(df.dropna(), names(5))),
    )


@case("shapes", "Fit 3M × 3 and a 200-level category", 2)
def category(spark):
    def make():
        frame = regression(spark, 3_000_000, 3).selectExpr("*", "pmod(hash(id), 200) AS n")
        return frame.selectExpr(*names(3), "concat('store ', n) AS c", "y + n / 50 AS y")

    df = spark.read.parquet(stored("3000000x3-category", make))
    stages = [
        StringIndexer(inputCol="c", outputCol="i", stringOrderType="alphabetDesc"),
        OneHotEncoder(inputCol="i", outputCol="levels"),
        VectorAssembler(inputCols=[*names(3), "levels"], outputCol="features"),
        LinearRegression(labelCol="y"),
    ]
    return Contest(
        lambda: gdspark.fit(df, "y", names(3), categorical="c").theta[:4],
        lambda: peers.theta(Pipeline(stages=stages).fit(df).stages[-1])[:4],
    )


def csv_path(spark, rows, features):
    return stored(
        f"{rows}x{features}-csv",
        lambda: regression(spark, rows, features).selectExpr(
            *(f"round({name}, 4) AS {name}" for name in [*names(features), "y"])
        ),
        lambda frame, path: frame.write.mode("overwrite").csv(path, header=True),
    )


@case("shapes", "Fit 2M × 6 from CSV (the peer is given the schema)", 2)
def csv(spark):
    path, columns = csv_path(spark, 2_000_000, 6), [*names(6), "y"]

    def ours():
        found = read(spark, Source(input=path))
        df = found.frame.selectExpr(*(f"{e} AS {n}" for n, e in typed_sql(found, columns).items()))
        return gdspark.fit(df, "y", names(6)).theta

    def peer():
        df = spark.read.csv(path, ", ".join(f"{name} double" for name in columns), header=True)
        return peers.theta(peers.mllib(df, names(6)))

    return Contest(ours, peer)


@case("shapes", "Fit 7M × 3, cached", 2)
def cached(spark):
    df = table(spark, 7_000_000, 3).cache()
    df.count()
    return peers.default_fit(df, names(3))


def _joined(spark, keys):
    def facts():
        return regression(spark, 4_000_000, 2).selectExpr(f"id % {keys} AS id", *names(2), "y")

    def more():
        return spark.range(0, keys, 1, 2).selectExpr("id", "randn(3) AS x2")

    left, right = stored(f"facts-{keys}", facts), stored(f"more-{keys}", more)
    return peers.default_fit(
        spark.read.parquet(left).join(spark.read.parquet(right), "id"), names(3)
    )


@case("shapes", "Fit 4M × 3 from a broadcast join", 2)
def broadcast_join(spark):
    return _joined(spark, 10_000)


@case("shapes", "Fit 4M × 3 from a shuffle join", 2)
def shuffle_join(spark):
    return _joined(spark, 2_000_000)


@case("shapes", "Lasso, 3M × 20", 2)
def lasso(spark):
    df = table(spark, 3_000_000, 20)
    return Contest(
        lambda: gdspark.fit(df, "y", names(20), l1=0.3).theta,
        lambda: peers.theta(peers.mllib(df, names(20), regParam=0.3, elasticNetParam=1, tol=1e-12)),
        lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4),
    )


@case("shapes", "Sweep 4 rates for 20 iterations, 7M × 3 (peer: one aggregate an iteration)", 2)
def sweep(spark):
    df, rates = table(spark, 7_000_000, 3), np.array([0.003, 0.01, 0.03, 0.1])

    def ours():
        found = gdspark.sweep(df, "y", names(3), rates.tolist(), max_iterations=20, tolerance=0)
        return [trial.history.path[-1] for trial in found.trials]

    def peer():
        thetas, terms = np.zeros((len(rates), 4)), ["1", *names(3)]
        for _ in range(20):
            fits = (" + ".join(map("{}D * {}".format, theta, terms)) for theta in thetas)
            errors = df.selectExpr("*", *(f"{fit} - y AS r{i}" for i, fit in enumerate(fits)))
            means = (f"avg(r{i} * {term})" for i in range(len(rates)) for term in terms)
            thetas -= rates[:, None] * np.reshape(errors.selectExpr(*means).head(), thetas.shape)
        return thetas

    return Contest(ours, peer)


@case("shapes", "Add day 100 and refit, 100k × 3 a day (peer: a refit on all days)", 2)
def next_day(spark):
    first, uri = date(2024, 1, 1), DATA / "days-store"
    last, end = first + timedelta(99), first + timedelta(100)
    day = f"date_add(DATE'{first}', int(id div 100000)) AS day"
    path = stored(
        "100-days",
        lambda: regression(spark, 10_000_000, 3).selectExpr(*names(3), "y", day),
        lambda frame, path: frame.write.mode("overwrite").partitionBy("day").parquet(path),
    )
    df = spark.read.parquet(path)
    shutil.rmtree(uri, ignore_errors=True)
    gdspark.daily.store_days(df, "y", names(3), day="day", start=first, end=last, uri=uri)

    def ours():
        gdspark.daily.store_days(df, "y", names(3), day="day", start=last, end=end, uri=uri)
        return gdspark.daily.fit_days(spark, uri, end=end).theta

    return Contest(ours, lambda: peers.theta(peers.mllib(df, names(3))))


@case("shapes", "Evaluate 7M × 3 (peer: RegressionEvaluator, RMSE only)", 2)
def evaluate(spark):
    df = table(spark, 7_000_000, 3)
    ours, peer = gdspark.fit(df, "y", names(3)), peers.mllib(df, names(3))
    return Contest(
        lambda: ours.evaluate(df)["rmse"],
        lambda: RegressionEvaluator(labelCol="y").evaluate(
            peer.transform(peers.assembled(df, names(3)))
        ),
    )


@case("shapes", "Predict 250k × 300", 2)
def predict_300(spark):
    return peers.predict(table(spark, 250_000, 300), names(300))


def _transform(df):
    ours = gdspark.ml.LinearRegression(labelCol="y", regParam=0.1, maxIter=3).fit(df)
    peer = LinearRegression(labelCol="y", regParam=0.1, maxIter=3).fit(df)
    return Contest(lambda: peers.total(ours.transform(df)), lambda: peers.total(peer.transform(df)))


@case("shapes", "The adapter's transform behind a VectorAssembler, 3M × 20", 2)
def transform(spark):
    return _transform(peers.assembled(table(spark, 3_000_000, 20), names(20)))


@case("shapes", "The adapter's transform, 1M × 100,000 sparse", 2)
def transform_sparse(spark):
    return _transform(peers.sparse_rows(spark))
