import csv

import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from numpy.testing import assert_allclose

import gdspark
from tests.app.sales import days, least_squares, window


def expected(table, rows):
    def terms(frame):
        levels = {name: frame.store == name for name in ("Oslo", "Tromsø")}
        return frame[["price", "discount"]].assign(**levels).astype(float)

    theta = least_squares(terms(table).assign(units=table.units), terms(table).columns)
    return theta[0] + terms(rows).to_numpy() @ theta[1:]


def files(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!_.]*")}


def test_every_row_and_column_is_kept(spark, predict, table, parquet):
    output = predict().output
    scored, source = spark.read.parquet(str(output)), spark.read.parquet(str(parquet))
    assert_df_equality(scored.drop("prediction"), source)
    assert_allclose(pd.read_parquet(output).prediction, expected(table, table), rtol=1e-10)


def test_csv_text_is_kept_and_nulls_are_counted(predict, table, tmp_path):
    given = [
        ["id", "note", "price", "discount", "store"],
        ["007", ' a, "b" \\ ', "2.50", "0.5", "Oslo"],
        ["008", "", "NA", "0.5", "Oslo"],
        ["009", "x", "3", "0.5", "Paris"],
        ["010", "x", "3", "0.5", "Oslo"],
    ]
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(given)
    outcome = predict("--input", tmp_path / "in.csv")
    (text,) = files(outcome.output).values()
    found = list(csv.reader(text.decode().splitlines()))
    assert [row[:-1] for row in found] == given
    first = pd.DataFrame({"price": [2.5], "discount": 0.5, "store": "Oslo"})
    assert float(found[1][-1]) == pytest.approx(expected(table, first)[0])
    assert [found[i][-1] for i in (0, 2, 3)] == ["prediction", "", ""]
    assert outcome.record["counts"] == {"rows": 4, "null_predictions": 2}
    assert "2 got null" in outcome.out


def test_overlapping_windows_replace_only_their_own_days(predict, table):
    output = predict(*window(1, 3)).output
    first_day = {name: data for name, data in files(output).items() if "03-01" in name}
    predict(*window(2, 4), "--filter", "store = 'Oslo'", "--replace")
    found = pd.read_parquet(output)
    wanted = pd.concat([days(table, 1, 2), days(table, 2, 4).query("store == 'Oslo'")])
    assert list(found.columns) == [*table.columns, "prediction"]
    assert sorted(found.units) == sorted(wanted.units)
    assert first_day and first_day.items() <= files(output).items()


def test_a_failed_or_empty_run_keeps_the_earlier_output(predict, tmp_path):
    output = predict().output
    before = files(output)
    rows = "".join(f"{i},0.5,Oslo\n" for i in range(50_000))
    (tmp_path / "bad.csv").write_text(f"price,discount,store\n{rows}free,0.5,Oslo\n")
    predict("--input", tmp_path / "bad.csv", check=False).failed(3, "'price'", "free")
    outcome = predict("--filter", "false", check=False).failed(3, "no rows to score")
    assert outcome.record["status"] == "bad_input"
    assert files(output) == before
    assert list((output / "_staging").iterdir()) == []


def test_the_input_and_a_strangers_folder_are_refused(predict, tmp_path):
    output = predict().output
    before = files(output)
    again = ("--prediction-column", "again")
    predict("--input", output, *again, check=False).failed(2, "is the input")
    predict("--input", output / "*.parquet", *again, check=False).failed(
        2, "input is in the output"
    )
    assert files(output) == before

    theirs = tmp_path / "theirs"
    theirs.mkdir()
    (theirs / "notes.txt").write_text("mine")
    predict("--output", theirs, check=False).failed(2, "'notes.txt'")
    assert [file.name for file in theirs.iterdir()] == ["notes.txt"]


def test_a_name_clash_and_an_absent_model(predict, tmp_path):
    predict("--prediction-column", "Units", check=False).failed(2, "--prediction-column")
    predict("--model", tmp_path / "absent", check=False).failed(7, "absent")
    predict("--as-of", "2024-03-03", check=False).failed(7, "2024-03-03")


def test_as_of_picks_the_model_and_the_label_need_not_be_derivable(train, predict, table, tmp_path):
    derive = ("--derive", "log(price) AS p", "log(units) AS u")
    columns = ("--label", "u", "--features", "p", *derive)
    root = train(*window(1, 2), columns=columns).output
    train(*window(2, 3), columns=columns)
    table.drop(columns="units").to_parquet(tmp_path / "new.parquet")
    flags = ("--model", root, "--input", tmp_path / "new.parquet", "--as-of", "2024-03-01")
    predict(*flags, check=False).failed(3, "give the same --derive")
    found = pd.read_parquet(predict(*flags, *derive).output)
    first = days(table, 1, 2)
    slope, intercept = np.polyfit(np.log(first.price), np.log(first.units), 1)
    assert list(found.columns) == ["day", "store", "price", "discount", "prediction"]
    assert_allclose(found.prediction, intercept + slope * np.log(found.price), rtol=1e-10)


def test_evaluate(command, model, table, parquet, tmp_path):
    outcome = command("evaluate", "--model", model, "--input", parquet, "--output", tmp_path,
                      *window(4, 5))  # fmt: skip
    last = days(table, 4, 5)
    errors = expected(table, last) - last.units
    assert outcome.record["metrics"]["rmse"] == pytest.approx((errors**2).mean() ** 0.5)
    assert outcome.record["counts"]["rows_used"] == 60
    assert f"MAE {errors.abs().mean():.6g}" in outcome.out
    assert gdspark.load(outcome.record["version"]).rows_used == 240
