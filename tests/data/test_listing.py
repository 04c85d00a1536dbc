"""Each file of an input is read, or is refused by name."""

from datetime import date

import pytest

from gdspark.errors import InputError
from tests.data.inputs import collected, frame_of, rows, write
from tests.storage.viewfs import mount

slow = pytest.mark.slow
ONE, TWO = {"x": [1]}, {"x": [2]}
DELTA = {"t/_delta_log/0.json": "{}", "t/k=1/a.parquet": ONE, "t/k=2/b.parquet": TWO}
ICEBERG = {"t/metadata/v1.metadata.json": "{}", "t/data/k=1/a.parquet": ONE}


@pytest.mark.parametrize(
    ("files", "at", "kind"),
    [
        (DELTA, "t", "Delta"),
        (DELTA, "t/k=1", "Delta"),
        (DELTA, "t/*/*.parquet", "Delta"),
        (DELTA, "t/k=1/a.parquet", "Delta"),
        (DELTA, "", "Delta"),
        ({"t/.hoodie/hoodie.properties": "", "t/2024/01/a.parquet": ONE}, "t/2024/*", "Hudi"),
        (ICEBERG, "t/data", "Iceberg"),
        (ICEBERG, "t", "Iceberg"),
        ({"a,[b] c/t/_delta_log/0.json": "{}", "a,[b] c/t/a.parquet": ONE}, "a,[b] c/t", "Delta"),
        ({"{a}/t/_delta_log/0.json": "{}", "{a}/t/a.parquet": ONE}, "{a}/t", "Delta"),
    ],
)
def test_a_tables_files_are_never_read_as_plain_ones(spark, tmp_path, files, at, kind):
    with pytest.raises(InputError, match=rf"{kind} table at .*/t,.*--table"):
        rows(spark, write(tmp_path, files) / at)


def test_a_folder_called_data_is_no_table(spark, tmp_path):
    files = {"data/a.parquet": ONE, "metadata/notes.json": "{}", "other/_delta_log/0.json": "{}"}
    assert rows(spark, write(tmp_path, files) / "data") == [(1,)]


@pytest.mark.parametrize(
    ("files", "skipped", "glob", "expected"),
    [
        ({"a.csv": "x\n1", "2024/b.csv": "x\n2"}, "2024/b.csv", "*", [("1",), ("2",)]),
        ({"a.csv": "x\n1", "k=1/b.csv": "x\n2"}, "a.csv", "k=*", [("2", "1")]),
        pytest.param(
            {"a.parquet": ONE, "old/1/b.parquet": TWO}, "1/b.parquet", "*.*", [(1,)], marks=slow
        ),
        pytest.param(
            {"k=1/a.orc": ONE, "new/b.orc": TWO}, "new/b.orc", "k=*", [(1, 1)], marks=slow
        ),
        pytest.param(
            {"k=1/a.json": '{"x":1}', "k=2/j=1/b.json": '{"x":2}'},
            "a.json",
            "k=1",
            [(1,)],
            marks=slow,
        ),
    ],
)
def test_a_file_that_spark_would_skip_is_named(spark, tmp_path, files, skipped, glob, expected):
    with pytest.raises(InputError, match=skipped):
        rows(spark, write(tmp_path, files))
    assert rows(spark, tmp_path / glob) == expected


@pytest.mark.parametrize("format", ["parquet", pytest.param("orc", marks=slow)])
def test_an_empty_part_is_named(spark, tmp_path, format):
    write(tmp_path, {f"a.{format}": ONE, f"b c.{format}": b"", "_SUCCESS": b""})
    with pytest.raises(InputError, match=rf"b c\.{format} is empty"):
        rows(spark, tmp_path)


@slow
def test_an_empty_text_file_has_no_rows_and_is_named(spark, tmp_path, caplog):
    assert rows(spark, write(tmp_path, {"a.csv": "x\n1", "b.csv": ""})) == [("1",)]
    assert "b.csv is empty" in caplog.text


@slow
def test_a_session_that_ignores_damaged_files_does_not_lose_ours(spark, conf, tmp_path):
    conf("spark.sql.files.ignoreCorruptFiles", "true")
    with pytest.raises(InputError, match=r"b\.parquet"):
        rows(spark, write(tmp_path, {"a.parquet": ONE, "b.parquet": "not Parquet at all"}))


@pytest.mark.parametrize(
    ("files", "at", "expected"),
    [
        ({"a[1].csv": "x\n1", "a1.csv": "x\n2"}, "a[1].csv", [("1",)]),
        pytest.param({"a1.csv": "x\n2"}, "a[1].csv", [("2",)], marks=slow),
        pytest.param({"a[1].csv": "x\n1", "a1.csv": "x\n2"}, r"a\[1\].csv", [("1",)], marks=slow),
        pytest.param(
            {"{b} %20/a.json": '{"x":1}', "b %20/a.json": "{}"}, "{b} %20", [(1,)], marks=slow
        ),
        pytest.param(
            {"r[1]/k=3/a.parquet": ONE, "r1/k=3/a.parquet": TWO}, "r[1]/k=*", [(1, 3)], marks=slow
        ),
    ],
)
def test_a_name_that_exists_is_no_glob(spark, tmp_path, files, at, expected):
    assert rows(spark, write(tmp_path, files) / at) == expected


@pytest.mark.parametrize(
    ("name", "content", "stores"),
    [
        ("a.parquet", ONE, ["007", "7"]),
        pytest.param("a.orc", ONE, ["1.1", "1.10"], marks=slow),
        pytest.param("a.json", '{"x": 1}', ["7d", "7f"], marks=slow),
        pytest.param("a.csv", "x\n1", ["007", "7"], marks=slow),
    ],
)
def test_folders_with_different_names_are_different_keys(spark, tmp_path, name, content, stores):
    files = {f"day=2027-01-01/month=01/store={store}/{name}": content for store in stores}
    frame = frame_of(spark, write(tmp_path, files))
    month = "01" if name == "a.csv" else 1
    expected = [(date(2027, 1, 1), month, store) for store in stores]
    assert collected(frame.drop("x")) == expected


@slow
def test_files_on_another_file_system(spark, tmp_path):
    write(tmp_path, {**DELTA, "a[1]/k=1/a.parquet": ONE, "a[1]/k=2/a.parquet": {"x": [2.5]}})
    uri = mount(spark, tmp_path)
    assert rows(spark, f"{uri}/a[1]") == [(1, 1), (2.5, 2)]
    with pytest.raises(InputError, match="Delta table at viewfs:"):
        rows(spark, f"{uri}/t/k=1")
