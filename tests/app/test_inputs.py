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
