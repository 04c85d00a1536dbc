"""A model from a CSV file scores that file alike through the command, Spark, SQL and pandas."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gdspark
from gdspark.app.cli import main
from gdspark.data.failures import translated
from gdspark.errors import InputError

ROWS = 120
NFC, NFD = "Orl\u00e9ans", "Orle\u0301ans"


def day(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp() / 86400


@dataclass
class Kind:
    """Each cell with its number or its level. `refusal` is for a reader that guesses types."""

    cells: dict
    refusal: str | None = None
    refused_by: tuple = ("pandas", "spark")

    @property
    def category(self):
        return any(isinstance(meaning, str) for meaning in self.cells.values())


KINDS = {
    "plain": Kind({"1.5": 1.5, " -2e1 ": -20, "3": 3}),
    "truth": Kind({"TRUE": 1, "FALSE": 0, "true": 1}),
    "answer": Kind({"yes": 1, "No": 0}),
    "dollars": Kind({"$1": 1, " $1,234.50 ": 1234.5, " $-   ": 0, "($3)": -3}),
    "comma": Kind({"1,5": 1.5, "2.000,25": 2000.25, "3-": -3}),
    "thousands": Kind({"25.461": 25461, "1.200": 1200, "1.234.567": 1234567}),
    "percent": Kind({"63%": 0.63, "12.5%": 0.125, "0": 0}),
    "iso": Kind({"2024-01-31": day(2024, 1, 31), "2024-03-10": day(2024, 3, 10)}),
    "american": Kind({"01/02/2024": day(2024, 1, 2), "3/13/2024": day(2024, 3, 13)}),
    "named": Kind({"1 Feb 2024": day(2024, 2, 1), "3rd March 2024": day(2024, 3, 3)}),
    "clock": Kind(
        {
            "2024-03-10 02:30:00": day(2024, 3, 10, 2, 30),
            "2024-03-11 14:05": day(2024, 3, 11, 14, 5),
        }
    ),
    "offset": Kind(
        {
            "2024-03-01T23:30:00-05:00": day(2024, 3, 2, 4, 30),
            "2024-03-05T01:00:00.5Z": day(2024, 3, 5, 1, 0, 0, 500_000),
        }
    ),
    "compact": Kind({"20240101": day(2024, 1, 1), "20240229": day(2024, 2, 29)}, "type integer"),
    "sizes": Kind({"4": "4", "4.0": "4", "6": "6", "12.0": "12"}),
    "halves": Kind({"0,5": "0.5", "1,50": "1.5", "10": "10"}),
    "flags": Kind({"TRUE": "true", "False": "false", "true": "true"}),
    "codes": Kind({"007": "007", "012": "012"}),
    "agents": Kind({"007": "007", "7": "7"}, "cannot tell the model's level"),
    "months": Kind({"2024-01": "2024-01", "2024-02": "2024-02"}, "levels are like", ("spark",)),
    "regions": Kind({"EU": "EU", "NA": "NA"}, "keep_default_na", ("pandas",)),
    "cities": Kind({" Oslo ": "Oslo", NFC: NFC, NFD: NFC}),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(list(k.cells), ROWS) for name, k in KINDS.items()})
    file = tmp_path_factory.mktemp("kinds") / "kinds.csv"
    table.assign(y=random.normal(size=ROWS).round(4)).to_csv(file, index=False)
    return file


@pytest.fixture(scope="module")
def cells(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def model(spark, file):
    categories = [name for name, kind in KINDS.items() if kind.category]
    words = ["train", "--input", file, "--output", file.parent / "model", "--no-report"]
    words += ["--label", "y", "--features", *KINDS, "--categorical", *categories]
    assert main([*map(str, words), "--date-format", "yyyyMMdd"]) == 0
    return gdspark.load(file.parent / "model")


def alone(model, name):
    """A model that predicts the column's number, or the place of its level."""
    (feature,) = (f for f in model.design.features if f.name == name)
    theta = np.r_[0.0, np.arange(feature.width) if feature.levels else 1]
    return replace(model, design=replace(model.design, features=(feature,)), theta=theta)


def truth(model, cells, name):
    levels = alone(model, name).design.features[0].levels
    meanings = map(KINDS[name].cells.get, cells[name])
    return [levels.index(meaning) if levels else meaning for meaning in meanings]


@pytest.fixture(scope="module")
def expected(model, cells):
    columns = [np.ones(ROWS)]
    for name, kind in KINDS.items():
        values = np.array(truth(model, cells, name), float)
        if kind.category:
            columns += [values == place for place in range(1, int(values.max()) + 1)]
        else:
            columns.append((values - values.mean()) / values.std())
    x = np.column_stack(columns)
    return x @ np.linalg.lstsq(x, cells.y.astype(float), rcond=None)[0]


def test_levels_go_by_value_and_codes_stay_text(model):
    levels = {f.name: f.levels for f in model.design.features}
    assert levels["sizes"] == ("4", "6", "12")
    assert levels["halves"] == ("0.5", "1.5", "10")
    assert levels["flags"] == ("false", "true")
    assert levels["agents"] == ("007", "7")
    assert levels["cities"] == (NFC, "Oslo")
    assert model.rows_used == ROWS


def test_the_text_scores_alike_in_spark_and_pandas(spark, file, model, cells, expected):
    assert_allclose(model.predict(cells).prediction, expected, atol=1e-7)
    scored = model.predict(spark.read.csv(str(file), header=True))
    assert_allclose(scored.select("prediction").toPandas().prediction, expected, atol=1e-7)


@pytest.mark.slow
def test_the_command_and_sql_agree_too(spark, command, file, model, expected, tmp_path):
    command("predict", "--input", file, "--model", file.parent / "model", "--output", tmp_path)
    (written,) = tmp_path.glob("*.csv")
    assert_allclose(pd.read_csv(written).prediction, expected, atol=1e-7)
    scored = spark.read.csv(str(file), header=True).selectExpr(f"{model.to_sql()} AS p")
    assert_allclose(scored.toPandas().p, expected, atol=1e-7)


@pytest.mark.parametrize("name", KINDS)
def test_the_types_that_pandas_guesses(file, model, cells, name):
    kind, table = KINDS[name], pd.read_csv(file)
    if kind.refusal and "pandas" in kind.refused_by:
        with pytest.raises(InputError, match=f"'{name}'.*{kind.refusal}"):
            alone(model, name).predict(table)
    else:
        found = alone(model, name).predict(table).prediction
        assert_allclose(found, truth(model, cells, name), rtol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("ansi", ["true", "false"])
def test_the_types_that_spark_guesses(spark, conf, file, model, cells, ansi):
    conf("spark.sql.session.timeZone", "UTC")
    conf("spark.sql.ansi.enabled", ansi)
    df = scored = spark.read.csv(str(file), header=True, inferSchema=True)
    refused = [name for name, k in KINDS.items() if k.refusal and "spark" in k.refused_by]
    for name in refused:
        with pytest.raises(InputError, match=f"'{name}'.*{KINDS[name].refusal}"), translated():
            alone(model, name).predict(df).collect()
    others = [name for name in KINDS if name not in refused]
    for name in others:
        scored = alone(model, name).predict(scored, f"p_{name}")
    as_sql = [f"{alone(model, name).to_sql()} AS sql_{name}" for name in others]
    found = scored.selectExpr("*", *as_sql).drop(*KINDS).toPandas()
    for name in others:
        for way in ("p", "sql"):
            assert_allclose(found[f"{way}_{name}"], truth(model, cells, name), 1e-14, err_msg=name)


def test_thousands_that_another_reader_took_for_decimals(spark, model):
    thousands = alone(model, "thousands")
    assert thousands.predict(pd.DataFrame({"thousands": [25461]})).prediction[0] == 25461
    with pytest.raises(InputError, match=r"'thousands' holds 25\.461.*as text"):
        thousands.predict(pd.DataFrame({"thousands": [25.461]}))
    with pytest.raises(InputError, match=r"'thousands' holds 1\.2.*as text"), translated():
        thousands.predict(spark.sql("SELECT 1.2D AS thousands")).collect()


@pytest.mark.slow
def test_times_that_another_reader_put_in_a_zone(spark, conf, file, model, cells):
    conf("spark.sql.session.timeZone", "America/New_York")
    df = spark.read.csv(str(file), header=True, inferSchema=True)
    with pytest.raises(InputError, match=r"'clock'.*America/New_York"), translated():
        alone(model, "clock").predict(df).collect()
    found = alone(model, "offset").predict(df).select("prediction").toPandas().prediction
    assert_allclose(found, truth(model, cells, "offset"), rtol=1e-14)
    naive = cells.assign(clock=pd.to_datetime(cells.clock, format="mixed"))
    assert_allclose(alone(model, "clock").predict(naive).prediction, truth(model, cells, "clock"))


@pytest.mark.parametrize(
    ("name", "cell"),
    [("percent", "63"), ("dollars", "€1"), ("comma", "1.5"), ("american", "31/01/2024")],
)
def test_another_notation_is_an_error(spark, model, name, cell):
    with pytest.raises(InputError) as in_pandas:
        alone(model, name).predict(pd.DataFrame({name: [cell]}))
    with pytest.raises(InputError) as in_spark, translated():
        alone(model, name).predict(spark.sql(f"SELECT '{cell}' AS {name}")).collect()
    assert str(in_pandas.value) == str(in_spark.value)
    assert f"Column {name!r} holds '{cell}'" in str(in_spark.value)
