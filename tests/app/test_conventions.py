"""What a model remembers of its file, and holds tonight's file to."""

import json
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import gdspark
from gdspark.data.failures import translated
from gdspark.errors import InputError
from tests.frames import column

pytestmark = pytest.mark.slow
NFC, NFD = "Orl\u00e9ans", "Orle\u0301ans"
BY_C = ("--categorical", "c")


class Files:
    """Commands on small files, whose lines are given apart by ' / '."""

    def __init__(self, command, folder):
        self.command, self.folder, self.count = command, folder, 0
        self.root = folder / "model"

    def written(self, lines, suffix="csv"):
        self.count += 1
        file = self.folder / f"{self.count}.{suffix}"
        file.write_text(lines.replace(" / ", "\n") + "\n")
        return file

    def train(self, lines, *flags, features=("x",), check=True):
        usual = ("--label", "y", "--features", *features, "--no-report", "--output", self.root)
        return self.command("train", "--input", self.written(lines), *usual, *flags, check=check)

    def night(self, day, lines, *flags, **more):
        window = (
            "--date-column",
            "d",
            "--start",
            f"2024-03-0{day}",
            "--end",
            f"2024-03-0{day + 1}",
        )
        header, *rows = lines.split(" / ")
        mark = ";" if ";" in header else ","
        dated = " / ".join([f"d{mark}{header}", *(f"2024-03-0{day}{mark}{row}" for row in rows)])
        return self.train(dated, *window, "--moments", self.folder / "days", *flags, **more)

    def score(self, lines, *flags, check=True):
        file = self.written(lines)
        paths = ("--input", file, "--model", self.root, "--output", file.with_suffix(""))
        return self.command("predict", *paths, "--output-format", "json", *flags, check=check)

    def predictions(self, lines, *flags):
        (file,) = self.score(lines, *flags).output.glob("[!_.]*.json")
        return [json.loads(line)["prediction"] for line in file.read_text().splitlines()]

    @property
    def model(self):
        return gdspark.load(self.root)


@pytest.fixture
def files(spark, command, tmp_path):
    return Files(command, tmp_path)


def test_a_derived_column_keeps_its_definition(files):
    rows = "p,y / 1,0 / 10,1 / 100,2 / 1000,3"
    steps = ("--derive", "p + 0 * 987654 AS q")
    trained = files.train(rows, *steps, "ln(q) AS lp", features=["lp"])
    assert "987654" not in (trained.version / "model.json").read_text()
    assert files.predictions("p,z / 100,0", *steps, "LN( `q` ) /* again */ as lp") == approx([2])
    assert files.predictions("lp,z / 0,0") == approx([0], abs=1e-9)
    for changed in ((*steps, "log10(q) AS lp"), ("--derive", "p + 1 AS q", "ln(q) AS lp")):
        files.score(rows, *changed, check=False).failed(3, "another definition", "'lp'")
    again = (*steps, "log10(q) AS lp", "--max-drift", 5)
    files.train(rows, *again, features=["lp"], check=False).failed(3, "cannot be compared", "'lp'")


def test_a_date_is_not_an_integer(files):
    files.train("x,y / 2024-01-01,10 / 2024-01-02,11 / 2024-01-04,13")
    files.score("x,z / 20240101,0", check=False).failed(3, "'x' holds '20240101'", "not a date")
    assert files.predictions("x,z / 20240101,0", "--date-format", "yyyyMMdd") == approx([10])


def test_thousands_are_remembered_for_features_labels_and_inputs_of_derived_columns(files):
    derive = ("--derive", "p * 2 AS q")
    rows = "x;p;y / 25.461;1.000;27.461 / 1,5;0,5;2,5 / 2;2.000;4.002 / 3;7;17"
    files.train(rows, *derive, features=["x", "q"])
    assert files.predictions("x,p / 25.461,1.500", *derive) == approx([28461])
    tonight = files.written("x,p,y / 1.000,1.000,3.001")
    scores = files.command("evaluate", "--input", tonight, "--model", files.root, *derive)
    assert "RMSE 1," in scores.out
    # A column's own evidence outranks the model's; another column's only casts doubt.
    assert files.predictions("x,p / 25.5,1.25", *derive) == approx([28])
    files.score("x,p / 25.461,1.25", *derive, check=False).failed(3, "'25.461'", "--decimal")


def test_the_order_of_dates_and_markers_of_missing_values_are_remembered(spark, files):
    rows = "x,w,y / 01/13/2024,1,14 / 01/02/2024,2,4 / 01/05/2024,1,6 / 01/07/2024,-999,0"
    files.train(rows, "--missing-values=-999", features=["x", "w"])
    tonight = "x,w / 01/03/2024,1 / 01/04/2024,1 / 01/04/2024,-999"
    expected, file = approx([4, 5, None]), str(files.written(tonight))
    assert files.predictions(tonight) == expected
    assert column(files.model.predict(pd.read_csv(file))) == expected
    assert (
        column(files.model.predict(spark.read.csv(file, "x string, w int", header=True)))
        == expected
    )


def test_numbers_as_levels(files):
    files.train("c,y / 4,1 / 6,2 / 12,3 / 4,1", *BY_C, features=["c"])
    assert files.model.coefficients == approx({"c[6]": 1, "c[12]": 2})
    assert files.predictions("c,z / 4.0,0 / 1.2e1,0 / 6,0 / 04,0") == approx([1, 3, 2, None])


def test_similar_levels_stop_until_they_are_merged_or_kept(files):
    rows = "c,y / Oslo,1 / oslo,2 / Oslo.,3 / A+,5 / A-,6"
    stopped = files.train(rows, *BY_C, features=["c"], check=False)
    stopped.failed(3, "'c' holds both 'Oslo' and 'oslo'", "--similar-levels")
    files.train(rows, *BY_C, "--similar-levels", "keep", features=["c"])
    assert files.model.design.features[0].width == 5
    files.train(rows, *BY_C, "--similar-levels", "merge", features=["c"])
    assert files.model.coefficients == approx({"c[A-]": 1, "c[Oslo]": -3})
    assert files.predictions("c,z / oslo,0 / OSLO!,0 / a-,0") == approx([2, 2, 6])
    assert column(files.model.predict(pd.DataFrame({"c": ["OSLO!", "Os"]}))) == approx([2, None])


def lines(keys):
    """For the nth key, y = x + 10n."""
    rows = (f"{key},{x},{x + 10 * n}" for key, n in keys.items() for x in (1, 2, 4))
    return " / ".join(["k,x,y", *rows])


def test_na_and_blank_are_two_keys_and_unicode_forms_one(spark, files):
    files.train(lines({"NA": 1, "": 2, NFC: 3, NFD: 3, "na.": 4}), "--by", "k", check=False).failed(
        3, "'k' holds both 'NA' and 'na.'"
    )
    files.train(lines({"NA": 1, "": 2, NFC: 3, NFD: 3}), "--by", "k")
    assert {row.k: row.rows for row in files.model.table.collect()} == {"NA": 3, None: 3, NFC: 6}
    tonight = f"k,x / NA,0 / ,0 / {NFD} ,0 / N/A,0"
    assert files.predictions(tonight) == approx([10, 20, 30, 20])
    df = spark.read.csv(str(files.written(tonight)), header=True)
    assert column(files.model.predict(df)) == approx([10, 20, 30, 20])


def test_merged_keys(files):
    files.train(lines({"oslo": 1, "Oslo": 1, "Rome": 2}), "--by", "k", "--similar-levels", "merge")
    assert {row.k: row.rows for row in files.model.table.collect()} == {"Oslo": 6, "Rome": 3}
    assert files.predictions("k,x / OSLO.,0 / rome,0") == approx([10, 20])


def test_keys_go_by_value(spark, files):
    def scored(key):
        with translated():
            return column(files.model.predict(spark.sql(f"SELECT {key} AS k, 0 AS x")))

    files.train(lines({"4": 1, "4.0": 1, "6.50": 2}), "--by", "k")
    assert files.predictions("k,x / 4.00,0 / 6.5,0") == approx([10, 20])
    assert scored("4") + scored("6.5F") + scored("5") == approx([10, 20, None])
    files.train(lines({"007": 1, "012": 2}), "--by", "k")
    assert scored("7") + scored("'7'") == approx([10, None])
    files.train(lines({"007": 1, "7": 2}), "--by", "k")
    with pytest.raises(InputError, match=r"'k' has type integer.*cannot tell.*as text"):
        scored("7")


def test_a_store_reads_each_night_by_one_convention(files):
    features = {"features": ["x", "c"]}
    files.night(1, "x;c;y / 1.000;4;1.000 / 2,5;6;3,5 / 3;4;3", *BY_C, **features)
    files.night(2, "x,c,y / 2.000,4,2.000 / 3.000,12,3.002", *BY_C, **features)
    assert files.model.coefficients == approx({"x": 1, "c[6]": 1, "c[12]": 2})
    mixed = files.night(3, "x,c,y / 1.25,4,1.25", *BY_C, **features, check=False)
    mixed.failed(3, "'x' in different ways", "--decimal")


def test_a_store_by_group_joins_spellings_across_nights(files):
    flags, features = (*BY_C, "--by", "k"), ["x", "c"]
    files.night(1, "k,x,c,y / 7,1,4.0,1 / 7,2,12.0,4 / 7,5,4.0,5", *flags, features=features)
    files.night(2, "k,x,c,y / 7.0,1,4,1 / 7.0,2,6,3 / 7.0,3,12,5", *flags, features=features)
    (group,) = files.model.table.collect()
    assert (group.k, group.rows) == ("7", 6)
    assert group.coefficients == approx({"x": 1, "c[6]": 1, "c[12]": 2})


def test_levels_of_format_version_1_are_found_by_value(spark):
    model = gdspark.load(Path(__file__).parents[1] / "stored/v1/csv-model")
    table = pd.DataFrame({"price": [1.0] * 3, "size": ["4", "4.0", "12.00"]})
    expected = approx(column(model.predict(table.assign(size=[4, 4, 12]))))
    assert column(model.predict(table)) == expected
    assert column(model.predict(spark.createDataFrame(table))) == expected


def test_a_code_keeps_a_leading_zero_that_training_never_saw(files):
    derive = ("--derive", "int(left(zip, 1)) AS x")
    files.train("zip,y / 10001,1 / 20002,2 / 40004,4", *derive)
    assert files.predictions("zip,z / 09012,0 / 30003,0", *derive) == approx([0, 3], abs=1e-9)


def test_na_stays_missing_in_a_store_whose_category_gains_a_word(files):
    files.night(1, "c,y / 1,1 / 2,2 / 1,1 / NA,9", *BY_C, features=["c"])
    files.night(2, "c,y / 1,1 / 3+,4 / NA,9", *BY_C, features=["c"])
    files.night(3, "c,y / 1,1 / NA,9", *BY_C, features=["c"])
    assert files.model.coefficients == approx({"c[2]": 1, "c[3+]": 3})


def test_a_night_of_zeros_proves_no_unit(files):
    files.night(1, "x,w,y / 0,1,1 / 0,2,2 / 0,4,4", features=["x", "w"])
    files.night(2, "x,w,y / 5%,1,6 / 10%,2,12", features=["x", "w"])
    assert files.model.coefficients == approx({"x": 100, "w": 1})


def test_a_model_of_yes_and_no_reads_their_initials(files):
    files.train("x,y / Yes,3 / No,1 / Yes,3")
    assert files.predictions("x,z / Y,0 / N,0") == approx([3, 1])


def train_on_parquet(files, table, *flags, features=("x",)):
    file = files.folder / "typed.parquet"
    table.to_parquet(file)
    usual = ("--label", "y", "--features", *features, "--no-report", "--output", files.root)
    files.command("train", "--input", file, *usual, *flags)


def grouped(keys):
    """For the nth key, from 1, y = x + 10n."""
    table = pd.DataFrame({"k": keys, "n": range(1, len(keys) + 1)})
    table = table.merge(pd.DataFrame({"x": [1.0, 2, 4]}), how="cross")
    return table.assign(y=table.x + 10 * table.n)


@pytest.mark.parametrize(
    "keys",
    [
        ["Oslo  ", " Rome", "N/A"],
        pd.Series([0.1, 2, 16.3], dtype="float32"),
        pd.to_datetime(["2024-03-01", "2024-03-02"]).as_unit("us"),
        pd.to_datetime(["2024-03-01 14:30:00.25+02:00", "2024-03-02 01:00:00.0+02:00"]),
    ],
    ids=["padded", "float", "midnights", "instants"],
)
def test_keys_from_parquet_are_found_in_the_same_table_as_csv(files, conf, keys):
    conf("spark.sql.session.timeZone", "Asia/Tokyo")
    table = grouped(keys)
    train_on_parquet(files, table, "--by", "k")
    assert files.predictions(table.to_csv(index=False)) == approx(list(table.y))


def test_a_float_key_is_found_as_a_double(spark, files):
    table = grouped(pd.Series([0.1, 2], dtype="float32"))
    train_on_parquet(files, table, "--by", "k")
    doubles = spark.sql("SELECT explode(array(0.1D, 2D, 0.3D)) AS k, 0 AS x")
    assert column(files.model.predict(doubles)) == approx([10, 20, None])


def test_levels_from_parquet_are_found_in_the_same_table_as_csv(files):
    table = grouped(["Oslo  ", " Rome", "N/A", "null"])
    train_on_parquet(files, table, "--categorical", "k")
    assert files.predictions(table.to_csv(index=False)) == approx(list(table.y))


@pytest.mark.parametrize("role", ["--by", "--categorical"])
def test_a_cell_that_could_be_either_of_two_padded_values_is_refused(files, role):
    train_on_parquet(files, grouped(["Oslo", "Oslo ", "Rome"]), role, "k")
    assert files.predictions("k,x / Rome,0") == approx([30])
    files.score("k,x / Oslo ,0", check=False).failed(3, "could be the model's", "'Oslo '")


def test_an_hour_is_the_one_that_the_file_has(files, conf):
    rows = "t,y / 2024-03-01 01:30,1 / 2024-07-01 14:30,14 / 2024-07-02 23:00,23"
    derive = ("--derive", "hour(t) AS x")
    conf("spark.sql.session.timeZone", "Europe/Berlin")
    files.train(rows, *derive, check=False).failed(2, "'t' name no zone", "TZ=UTC")
    conf("spark.sql.session.timeZone", "Etc/UTC")
    files.train(rows, *derive)
    conf("spark.sql.session.timeZone", "UTC")
    assert files.predictions(rows, *derive) == approx([1, 14, 23])


@pytest.mark.parametrize(
    ("times", "steps"),
    [
        (("2024-03-01T01:00Z", "2024-03-01T05:00Z"), ("hour(t) AS h", "h + 0 AS x")),
        ((3600, 18000), ("hour(from_unixtime(t)) AS x",)),
    ],
)
def test_a_column_derived_from_an_instant_keeps_its_time_zone(files, conf, times, steps):
    rows, derive = "t,y / {},10 / {},14".format(*times), ("--derive", *steps)
    conf("spark.sql.session.timeZone", "Asia/Tokyo")
    files.train(rows, *derive)
    assert files.model.coefficients == approx({"x": 1})
    assert files.predictions(rows, *derive) == approx([10, 14])
    conf("spark.sql.session.timeZone", "UTC")
    files.score(rows, *derive, check=False).failed(3, "'x' was derived in the time zone Asia/Tokyo")


def test_other_derived_columns_are_the_same_in_any_time_zone(files, conf):
    rows, derive = (
        "d,y / 20240101,1 / 20240301,3",
        ("--derive", "month(to_date(d, 'yyyyMMdd')) AS x"),
    )
    conf("spark.sql.session.timeZone", "Asia/Tokyo")
    files.train(rows, *derive)
    conf("spark.sql.session.timeZone", "UTC")
    assert files.predictions(rows, *derive) == approx([1, 3])


@pytest.mark.parametrize(
    "share", ["p * 100", "double(replace(p, '%', ''))", "if(p = '63%', 63, p * 100)"]
)
def test_a_percentage_in_an_expression(files, share):
    files.train("p,y / 63%,63 / 5%,5 / 10%,10", "--derive", f"{share} AS x")
    assert files.model.coefficients == approx({"x": 1})


def test_an_hour_of_iso_text_keeps_its_time_zone(files, conf):
    table = pd.DataFrame({"t": ["2024-03-01T01:00Z", "2024-03-01T05:00Z"], "y": [1, 5]})
    table["t"], derive = table.t.str.replace("Z", ":00Z"), ("--derive", "hour(t) AS x")
    conf("spark.sql.session.timeZone", "UTC")
    train_on_parquet(files, table, *derive)
    conf("spark.sql.session.timeZone", "Asia/Tokyo")
    files.score(table.to_csv(index=False), *derive, check=False).failed(3, "time zone UTC")


def test_a_store_is_filtered_in_one_time_zone(files, conf):
    rows = "t,x,y / 2024-03-01T01:00Z,1,1 / 2024-03-01T02:00Z,2,2 / 2024-03-01T16:00Z,3,9"
    mornings = ("--filter", "hour(t) < 12")
    conf("spark.sql.session.timeZone", "UTC")
    files.night(1, rows, *mornings)
    files.night(2, rows, *mornings)
    assert files.model.coefficients == approx({"x": 1})
    conf("spark.sql.session.timeZone", "Asia/Tokyo")
    files.night(3, rows, *mornings, check=False).failed(3, "'t'", "same time zone")


@pytest.mark.parametrize(
    ("cells", "expression"),
    [
        (["2024-01", "2024-02", "2024-04"], "int(right(c, 2))"),
        (["a", "a ", "N/A"], "length(c)"),
        (["10001", "94105", "60601"], "pmod(hash(c), 16)"),
        (["9", "10", "80"], "int(c >= '5')"),
        ([10001, 94105, 60601], "pmod(hash(string(c)), 16)"),
    ],
)
def test_an_expression_on_parquet_means_the_same_on_csv(spark, files, cells, expression):
    table = spark.createDataFrame(pd.DataFrame({"c": cells})).selectExpr("c", f"{expression} AS y")
    table, derive = table.toPandas(), ("--derive", f"{expression} AS x")
    train_on_parquet(files, table, *derive)
    assert files.predictions(table.to_csv(index=False), *derive) == approx(list(table.y), abs=1e-9)


def test_a_hash_of_another_type_is_refused(files):
    table, derive = pd.DataFrame({"c": [1, 2, 3], "y": [1, 2, 4]}), ("--derive", "hash(c) AS x")
    train_on_parquet(files, table, *derive)
    refused = files.score(table.to_csv(index=False), *derive, check=False)
    refused.failed(3, "hash of type bigint", "of double")
