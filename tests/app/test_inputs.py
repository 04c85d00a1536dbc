"""Files that are awkward to open, from the command's flags to its results."""

import pandas as pd
import pytest

import gdspark
from tests.data.inputs import write

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("text", "label", "feature"),
    [
        ("Country,1990,2010\nA,50.5,101\nB,60.5,121", "2010", "1990"),
        ("Spectra,,\n400,450,500\n1,2,0\n2,4,0\n4,8,1", "450", "400"),
        (
            "Price,Close,Open\nTicker,ABC,ABC\nDate,,\n2024-03-13,2,1\n2024-03-14,4,2",
            "Close",
            "Open",
        ),
        ("time,way\ns,m\n1,2\n2,4\n4,8", "way", "time"),
        ('18.0   36.  1\t"alpha one"\n 9.5   19.  2\t"beta"\n11.0   22.  1\t"a b c"', "x2", "x1"),
    ],
)
def test_the_slope_is_two(spark, command, tmp_path, text, label, feature):
    source = write(tmp_path, {"a.data": text}) / "a.data"
    model = tmp_path / "model"
    command("train", "--input", source, "--label", label, "--features", feature, "--output", model)
    assert gdspark.load(str(model)).theta[1] == pytest.approx(2)


def test_predict_keeps_every_column_and_pandas_times(spark, command, tmp_path):
    times = pd.to_datetime(["2024-03-01 10:00:00.123456", "2024-03-02 23:30:00.0"]).as_unit("ns")
    files = {
        "a.parquet": {"x": [1, 2], "y": [2, 4], "at": times},
        "b.parquet": {"x": [3, 4], "y": [6, 8], "at": times, "note": ["c", "d"]},
    }
    source, model, scored = write(tmp_path / "in", files), tmp_path / "model", tmp_path / "scored"
    command("train", "--input", source, "--label", "y", "--features", "x", "--output", model)
    command("predict", "--input", source, "--model", model, "--output", scored)
    found = pd.read_parquet(scored).sort_values("x")
    assert list(found["at"]) == [*times, *times]
    assert list(found["note"].fillna("")) == ["", "", "c", "d"]
    assert list(found["prediction"]) == pytest.approx([2, 4, 6, 8])


@pytest.mark.slow
def test_a_first_row_with_odd_values_is_not_taken_for_units(spark, command, tmp_path):
    def run(name, first, *flags):
        (tmp_path / "in.csv").write_text(f"name,x,y\n{first}\nBo,1,2\nCy,2,4\nDi,4,8\n")
        return command(name, "--input", tmp_path / "in.csv", *flags, check=False)

    fit = ("--label", "y", "--features", "x", "--output", tmp_path / "model", "--no-report")
    for first in ("Ann,-,-", ",<5,<5", "who,kg,m"):
        run("train", first, *fit).failed(3, "Line 2", "--header-rows 2", "--missing-values")
    assert run("train", "who,kg,m", *fit, "--header-rows", 2).record["counts"]["rows_used"] == 3
    flags = ("--model", tmp_path / "model", "--output", tmp_path / "scores")
    counts = run("predict", "Ann,,pending", *flags).record["counts"]
    assert counts == {"rows": 4, "null_predictions": 1}


@pytest.mark.slow
@pytest.mark.parametrize("label", ["Total 2024,", "Total (3 rows),", ",Total", "Subtotal,"])
def test_a_total_is_no_row_of_data(spark, command, tmp_path, label):
    rows = f"title,note,x,y\nTotal Recall,a,1,2\nSum 41,b,2,4\nUp,c,4,8\n{label},7,14\n"
    (tmp_path / "in.csv").write_text(rows)
    words = ("train", "--input", tmp_path / "in.csv", "--label", "y", "--features", "x")
    words += ("--output", tmp_path / "model", "--no-report")
    command(*words, check=False).failed(3, label.strip(","), "--totals")
    assert command(*words, "--totals", "drop").record["counts"]["rows_used"] == 3
