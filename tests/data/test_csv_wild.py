"""Files as people really saved them, against answers computed with pandas and NumPy."""

import json

import numpy as np
import pytest

from gdspark.data.reading import read
from gdspark.data.source import Source
from gdspark.errors import InputError
from tests.data.inputs import typed_sql

WILD = [
    "winequality-red.csv", "auto-mpg.csv", "Concrete_Data.csv", "SeoulBikeData.csv",
    "Consumo_cerveja.csv", "cost_revenue_dirty.csv", "GLB.Ts_dSST.csv", "airquality.csv",
]  # fmt: skip


def matrix(table, names):
    typed = table.frame.selectExpr(*typed_sql(table, names).values()).toDF(
        *map(str, range(len(names)))
    )
    days = [f"unix_date(`{n}`)" if kind == "date" else f"`{n}`" for n, kind in typed.dtypes]
    return np.array(typed.selectExpr(*days).collect(), float)


@pytest.mark.parametrize("file", WILD)
def test_a_wild_file_gives_the_known_fit(spark, reference, file):
    index = {e["file"]: e for e in json.loads((reference / "wild/index.json").read_text())}
    assert set(index) == set(WILD)
    flags = {"encoding": "latin-1"} if file == "SeoulBikeData.csv" else {}
    table = read(spark, Source(str(reference / "wild" / file), **flags))
    for known in filter(None, [index[file], index[file].get("date_fit")]):
        rows = matrix(table, [*known["features"], known["label"]])
        used = rows[~np.isnan(rows).any(axis=1)]
        assert (len(rows), len(used)) == (known["rows_read"], known["rows_used"])
        centred = used - used.mean(axis=0)
        slopes = np.linalg.lstsq(centred[:, :-1], centred[:, -1], rcond=None)[0]
        np.testing.assert_allclose(slopes, known["coefficients"], rtol=1e-7)
        intercept = np.mean(used[:, -1] - used[:, :-1] @ slopes)
        assert intercept == pytest.approx(known["intercept"], rel=1e-7)


def test_an_undecodable_name_points_to_the_encoding(spark, reference):
    table = read(spark, Source(str(reference / "wild/SeoulBikeData.csv")))
    with pytest.raises(InputError, match="--encoding"):
        typed_sql(table, ["Temperature(°C)"])


@pytest.mark.parametrize(
    ("file", "names"), [("ex1data1.txt", ["x", "y"]), ("ex1data2.txt", ["x1", "x2", "y"])]
)
def test_a_file_with_no_header(spark, reference, file, names):
    path = reference / "ng" / file
    table = read(spark, Source(str(path)))
    assert (table.headerless, table.frame.columns) == (True, names)
    np.testing.assert_array_equal(matrix(table, names), np.loadtxt(path, delimiter=","))


@pytest.mark.parametrize(
    "name",
    [
        "Filip",
        "Pontius",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ["Longley", "NoInt1", "NoInt2", "Norris", *(f"Wampler{i}" for i in "12345")]
        ),
    ],
)
def test_nist_keeps_every_bit(spark, reference, name):
    path = reference / "nist" / f"{name}.csv"
    table = read(spark, Source(str(path)))
    expected = np.loadtxt(path, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(matrix(table, table.frame.columns), expected)
