"""A real Spark Connect server in another process."""

import sys
from datetime import date

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.errors.exceptions.connect import AnalysisException
from pyspark.sql import SparkSession

import gdspark
from gdspark.app.cli import main
from gdspark.daily import fit_days, store_days
from gdspark.storage.locations import locate
from tests.app.sales import MODEL, least_squares, sales
from tests.cluster.processes import SPARK_HOME, environment, free_port, run, running
from tests.storage.contract import check_text_files

FEATURES = ["price", "discount"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A folder that the server alone knows as viewfs://shared/data."""
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="module")
def url(shared, tmp_path_factory):
    port = free_port()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.hadoop.fs.viewfs.mounttable.shared.link./data": f"file://{shared}",
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
    }
    words = [
        SPARK_HOME / "bin" / "spark-submit", "--master=local[2]",
        "--class=org.apache.spark.sql.connect.service.SparkConnectServer",
        *(f"--conf={key}={value}" for key, value in settings.items()),
    ]  # fmt: skip
    with running(words, tmp_path_factory.mktemp("server"), environment()) as server:
        server.wait_for("Spark Connect server started")
        yield f"sc://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def remote(url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
        session = SparkSession.builder.remote(url).create()
        yield session
        session.stop()


@pytest.fixture
def serverless(remote, monkeypatch):
    """The methods that were refused."""
    refused = []
    for name in ("persist", "cache", "unpersist", "checkpoint", "localCheckpoint"):

        def refuse(*_, name=name, **__):
            refused.append(name)
            raise AnalysisException(f"[NOT_SUPPORTED_WITH_SERVERLESS] {name} is not supported.")

        monkeypatch.setattr(type(remote.range(1)), name, refuse)
    return refused


def check_round_trip(frame, table, label, features, uri, **settings):
    exact = least_squares(table, features, label)
    model = gdspark.fit(frame, label, list(features), **settings)
    assert_allclose(model.theta, exact, rtol=1e-6 if settings else 1e-9)
    model.save(uri)
    loaded = gdspark.load(uri)
    assert loaded.terms == model.terms
    scored = loaded.predict(frame).toPandas()
    by_hand = model.theta[0] + scored[list(features)].to_numpy() @ model.theta[1:]
    assert_allclose(scored.prediction, by_hand, rtol=1e-10)
    assert loaded.evaluate(frame)["rmse"] == pytest.approx(model.metrics["rmse"])


def test_text_files(remote):
    check_text_files(locate("viewfs://shared/data/files", remote))


def test_fit_predict_save_and_load(remote, shared):
    table = sales()
    check_round_trip(
        remote.createDataFrame(table), table, "units", FEATURES, "viewfs://shared/data/m"
    )
    assert_allclose(gdspark.load(f"file:{shared}/m").theta, least_squares(table), rtol=1e-9)


def test_the_arrow_path(remote, wide, tmp_path):
    check_round_trip(remote.createDataFrame(wide), wide, "y", wide.columns[:-1], tmp_path / "m")


def test_a_session_that_refuses_persist(remote, serverless, tmp_path):
    table = sales()
    table.to_csv(tmp_path / "in.csv", index=False)
    frame = remote.read.csv(str(tmp_path / "in.csv"), header=True, inferSchema=True)
    settings = {"scaling": "standardize", "tolerance": 0, "max_iterations": 12}
    check_round_trip(frame, table, "units", FEATURES, tmp_path / "m", **settings)
    assert serverless, "the fit never tried to cache, so the refusal was not exercised"


def test_groups(remote, serverless):
    table = sales()
    frame = remote.createDataFrame(table)
    gdspark.fit_groups(frame, "units", FEATURES, by=["store"]).save("viewfs://shared/data/groups")
    oslo = gdspark.load("viewfs://shared/data/groups").predict(frame).where("store = 'Oslo'")
    found = oslo.toPandas()
    a, b, c = least_squares(found)
    assert_allclose(found.prediction, a + b * found.price + c * found.discount, rtol=1e-9)


def test_the_commands(url, shared, tmp_path):
    table = sales()
    table.to_parquet(shared / "in.parquet")
    env = environment(SPARK_REMOTE=url)
    command, model = (sys.executable, "-m", "gdspark"), "viewfs://shared/data/model"
    source = ("--input", "viewfs://shared/data/in.parquet")
    said = run([*command, "train", *source, *MODEL, "--output", model], tmp_path, env)
    assert "cost.png is left out" in said
    predict = [*command, "predict", *source, "--model", model, "--output"]
    assert "needs a file: URI" in run([*predict, "viewfs://shared/data/s"], tmp_path, env, code=2)
    run([*predict, f"file:{tmp_path}/scores"], tmp_path, env)
    found = pd.read_parquet(tmp_path / "scores")
    a, b, c = least_squares(table)
    assert_allclose(found.prediction, a + b * table.price + c * table.discount, rtol=1e-9)


@pytest.mark.parametrize(
    "uri", ["./m", "a%20b", "br[1]", "x/../versions", "viewfs://shared/data/{g}"]
)
def test_a_model_is_found_where_it_was_saved(remote, uri):
    frame = remote.createDataFrame(sales())
    model = gdspark.fit(frame, "units", FEATURES)
    model.save(uri)
    assert gdspark.load(uri).terms == model.terms


def test_a_store_of_days_whose_name_is_one_of_its_own_folders(remote):
    table, uri = sales(), "moments"
    for first, after in ((3, 5), (1, 3)):
        window = {"start": date(2024, 3, first), "end": date(2024, 3, after)}
        store_days(remote.createDataFrame(table), "units", FEATURES, day="day", uri=uri, **window)
    assert_allclose(fit_days(remote, uri, end=date(2024, 3, 5)).theta, least_squares(table))


def test_a_holdout_and_folds(remote, shared, tmp_path):
    table = sales(per_day=250)
    table.to_parquet(tmp_path / "in.parquet")
    table.to_csv(tmp_path / "in.csv", index=False)
    for name in ("in.parquet", "in.csv"):
        output = tmp_path / f"from-{name}"
        flags = ("--input", str(tmp_path / name), "--output", f"file:{output}", "--no-report")
        assert main(["cross-validate", *flags, *MODEL, "--holdout", "0.2"]) == 0
        assert 750 < gdspark.load(f"file:{output}").rows_used < 850
    result = gdspark.cross_validate(remote.createDataFrame(table), "units", FEATURES)
    assert len(result.best.fold_rmse) == 5
