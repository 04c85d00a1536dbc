import itertools
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gdspark
from gdspark.storage.files import LocalLocation
from tests.app.sales import days, least_squares, window
from tests.frames import executions
from tests.storage.viewfs import mount

PNG = b"\x89PNG"


def test_a_run_publishes_the_model_with_its_diagnostics(train, table):
    outcome = train("--report")
    assert_allclose(gdspark.load(outcome.output).theta, least_squares(table), rtol=1e-10)
    assert {file.name for file in outcome.version.iterdir()} >= {
        "manifest.json", "run.json", "history.csv", "coefficients.csv", "cost.png", "report.html",
    }  # fmt: skip
    assert (outcome.version / "cost.png").read_bytes().startswith(PNG)
    assert str(outcome.version / "cost.png") in outcome.out and "discount" in outcome.out
    history = pd.read_csv(outcome.version / "history.csv")
    assert history.cost[0] == pytest.approx((table.units**2).mean() / 2)

    record = outcome.record
    assert (record["status"], record["exit_code"]) == ("succeeded", 0)
    assert record["counts"]["rows_used"] == 240
    assert record["metrics"]["rmse"] == pytest.approx((2 * history.cost.iloc[-1]) ** 0.5)
    assert (record["settings"]["label"], record["settings"]["max_dropped"]) == ("units", 0.5)
    assert 0 < record["timings"]["fit"] < record["timings"]["total"]


def test_two_columns_with_no_header_are_x_and_y(train, reference):
    flags = ("--learning-rate", 0.01, "--max-iterations", 1500, "--tolerance", 0, "--one-pass")
    outcome = train("--input", reference / "ng" / "ex1data1.txt", *flags, columns=())
    assert_allclose(gdspark.load(outcome.output).theta, [-3.6303, 1.1664], atol=5e-5)
    assert "Iteration 1024: J = " in outcome.err
    assert len(outcome.err.splitlines()) < 20


@pytest.mark.parametrize("format", ["csv", "orc", "json", "table"])
def test_each_format_gives_the_same_model(spark, train, table, parquet, tmp_path, command, format):
    frame = spark.read.parquet(str(parquet))
    if format == "table":
        frame.createOrReplaceTempView("sales_for_train")
        flags = ("--label", "units", "--features", "price", "discount", "--no-report")
        outcome = command("train", "--table", "sales_for_train", "--output", tmp_path, *flags)
    else:
        frame.write.format(format).option("header", True).save(str(tmp_path / "in"))
        outcome = train("--input", tmp_path / "in")
    assert_allclose(gdspark.load(outcome.output).theta, least_squares(table), rtol=1e-10)


@pytest.mark.parametrize(
    ("flags", "code", "advice"),
    [
        ("--learning-rate 1", 4, "the largest stable rate is"),
        ("--learning-rate 1e-12 --tolerance 1e-5", 5, "Stalled"),
        ("--learning-rate 0.001 --max-iterations 3", 5, "raise max_iterations"),
    ],
)
def test_a_failed_descent_keeps_its_history_and_no_model(train, flags, code, advice):
    outcome = train(*flags.split(), "--one-pass", check=False).failed(code, advice)
    kept = {file.name for file in outcome.version.iterdir()}
    assert kept - {"coefficients.csv"} == {"history.csv", "cost.png", "run.json"}
    assert "intercept" in outcome.out
    assert json.loads((outcome.version / "run.json").read_text())["exit_code"] == code


def test_an_unconverged_fit_can_be_allowed(train):
    outcome = train("--learning-rate", 0.001, "--max-iterations", 2, "--allow-unconverged")
    assert gdspark.load(outcome.output).stop_reason == "max_iterations"


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--label", "unit"], 3, "Did you mean 'units'"),
        (["--label", "store"], 3, "'store'"),
        (["--filter", "price < 0"], 3, "0 "),
        (["--filter", "prize > 0"], 2, "prize"),
        (["--filter", "price >"], 2, "In filter 'price >'"),
        (["--input", "absent.csv"], 3, "absent.csv"),
    ],
)
def test_bad_input_is_one_message_and_no_model(train, flags, code, message):
    outcome = train(*flags, check=False).failed(code, message)
    assert [file.name for file in outcome.output.iterdir()] == ["run.json"]
    assert outcome.record["exit_code"] == code


def test_without_a_label_the_columns_are_listed(train):
    train(columns=(), check=False).failed(2, "--label", "'discount'")


def test_an_output_that_cannot_be_written(train, tmp_path):
    (tmp_path / "file").write_text("")
    train("--output", tmp_path / "file" / "model", check=False).failed(7, "Not a directory")


def test_an_output_inside_the_input_is_refused(train, parquet):
    inside = ("--input", parquet.parent, "--output", parquet.parent / "model")
    train(*inside, check=False).failed(2, "is the input or is inside it")
    assert list(parquet.parent.iterdir()) == [parquet]


def test_credentials_are_neither_shown_nor_stored(train):
    outcome = train("--input", "nope://me:hunter2@bucket/sales.csv?token=hunter2", check=False)
    assert outcome.code != 0
    assert "hunter2" not in outcome.err + json.dumps(outcome.record)
    assert outcome.record["settings"]["input"] == "nope://***@bucket/sales.csv?token=***"


def test_a_failed_gate_leaves_the_published_model(train, table, tmp_path):
    train("--holdout", 0.25, "--max-worsening", 0)
    good = train("--holdout", 0.25, "--max-worsening", 0).version
    worse = ("--label", "units", "--features", "discount", "--report")
    outcome = train("--holdout", 0.25, "--max-worsening", 0.1, columns=worse, check=False)
    outcome.failed(6, "against the published model's")
    assert "Not published" in (outcome.version / "report.html").read_text()

    table.assign(price=table.price.where(table.index % 3 == 0)).to_parquet(
        tmp_path / "gaps.parquet"
    )
    outcome = train("--input", tmp_path / "gaps.parquet", check=False).failed(6, "160 of 240")
    assert outcome.record["counts"]["dropped_by_column"]["price"] == 160
    assert_allclose(gdspark.load(outcome.output).theta, gdspark.load(good).theta, rtol=0)


def test_text_is_parsed_once_for_the_fit_the_holdout_and_the_report(spark, train, table, tmp_path):
    table.to_parquet(tmp_path / "rows.parquet")
    table.to_csv(tmp_path / "rows.csv", index=False)
    store = spark._jsparkSession.sharedState().statusStore()
    cached = len(spark._jsc.getPersistentRDDs())
    for name, flags, from_cache in [
        ("rows.csv", (), 4),
        ("rows.csv", ("--no-cache",), 0),
        ("rows.parquet", (), 0),
    ]:
        with executions(spark) as ran:
            train("--input", tmp_path / name, "--holdout", 0.2, "--report", *flags)
        plans = (store.execution(number).get().physicalPlanDescription() for number in ran)
        assert sum("InMemoryTableScan" in plan for plan in plans) == from_cache
    assert len(spark._jsc.getPersistentRDDs()) == cached


def test_a_backfill_is_dated_by_its_window(train, table):
    train()
    outcome = train(*window(2, 4))
    assert "A later model is still the current one" in outcome.out
    assert_allclose(gdspark.load(outcome.output).theta, least_squares(table), rtol=1e-10)
    march = gdspark.load(outcome.output, as_of=date(2024, 3, 3))
    assert_allclose(march.theta, least_squares(days(table, 2, 4)), rtol=1e-10)


def test_a_warm_start_begins_at_the_named_model(train, table, tmp_path):
    assert "no earlier model" in train("--warm-start", tmp_path / "model").out
    swapped = ("--label", "units", "--features", "discount", "price")
    flags = ("--warm-start", tmp_path / "model", "--output", tmp_path / "next")
    outcome = train(*flags, "--learning-rate", 0.01, columns=swapped)
    start = gdspark.load(outcome.output).history.path[0]
    assert_allclose(start, least_squares(table, ["discount", "price"]), rtol=1e-9)


def test_every_output_and_the_config_can_be_on_another_scheme(spark, command, table, tmp_path):
    uri = mount(spark, tmp_path)
    table.to_parquet(tmp_path / "in.parquet")
    (tmp_path / "job.toml").write_text(
        f'input = "{uri}/in.parquet"\nlabel = "units"\nfeatures = ["price", "discount"]\n'
        f'model = "{uri}/model"\ntrain.output = "{uri}/model"\npredict.output = "{uri}/scores"'
    )
    for name in ("train", "predict"):
        command(name, "--config", f"{uri}/job.toml")
    (version,) = (tmp_path / "model" / "versions").iterdir()
    assert (version / "cost.png").read_bytes().startswith(PNG)
    assert "Published" in (version / "report.html").read_text()
    scores = pd.read_parquet(tmp_path / "scores")
    expected = np.c_[np.ones(240), scores[["price", "discount"]]] @ least_squares(table)
    assert_allclose(scores.prediction, expected, rtol=1e-10)


@pytest.mark.slow
def test_a_reader_sees_the_old_model_or_the_new_one_wherever_the_job_dies(train, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(file, data):
        if next(writes) == fatal:
            # A manifest is created whole or not at all. Any other file may be cut short.
            if file.name != "manifest.json":
                write(file, data[: len(data) // 2])
            raise Killed
        write(file, data)

    write, root, seen = LocalLocation.write, train().output, []
    monkeypatch.setattr(LocalLocation, "write", dying)
    for fatal in itertools.count():  # noqa: B007
        writes = itertools.count()
        try:
            train("--filter", "store = 'Oslo'")
            break
        except Killed:
            seen.append(gdspark.load(root).rows_used)
    new = gdspark.load(root).rows_used
    assert new < 240 and len(seen) > 6
    assert seen == [240] * (len(seen) - 1) + [new]
