import gzip

import pytest

from gdspark.data.failures import translated
from gdspark.data.reading import read
from gdspark.data.source import Source
from gdspark.errors import InputError, SettingsError
from tests.data.inputs import rows, typed_sql, write


@pytest.mark.parametrize("format", ["parquet", "orc", "json"])
def test_a_folder_is_known_by_its_files(spark, tmp_path, format):
    spark.range(2).selectExpr("id AS `a.b`", "id / 2 AS y").write.save(f"{tmp_path}/t", format)
    table = read(spark, Source(f"{tmp_path}/t"))
    assert (table.format, table.headerless) == (format, False)
    assert typed_sql(table, ["A.B"], ["y"]) == {"a.b": "`a.b`", "y": "`y`"}
    assert sorted(map(tuple, table.frame.collect())) == [(0, 0), (1, 0.5)]


def test_a_catalog_table(spark):
    spark.range(3).createOrReplaceTempView("three_rows")
    assert read(spark, Source(table="three_rows")).frame.columns == ["id"]
    with pytest.raises(InputError, match="no table absent"):
        read(spark, Source(table="absent"))


def test_libsvm(spark, tmp_path):
    (tmp_path / "a.libsvm").write_text("1.5 1:2 3:4\n")
    [(label, features)] = rows(spark, tmp_path / "a.libsvm", vector_size=4)
    assert (label, list(features)) == (1.5, [2, 0, 4, 0])


def test_a_json_array_over_several_lines(spark, tmp_path):
    (tmp_path / "a.json").write_text('[\n {"x": 1},\n {"x": 2}\n]\n')
    assert rows(spark, tmp_path / "a.json") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", None, "no file or folder at"),
        ("a.csv", b"", "is empty"),
        ("a.json", b'{"x": 1}\n{"x": \n', "not a well-formed JSON"),
        ("a.json", b'{\n "x": 1\n}\n{\n "x": 2\n}\n', "several JSON objects"),
        ("a.txt", b'{"x": 1}{"x": 2}\n', "several JSON objects"),
        ("a.parquet", b"x,y\n1,2\n3,4\n5,6\n", r"Cannot read \S*a\.parquet"),
        ("a.orc", b"x,y\n1,2\n", "Cannot read"),
        ("a.csv.gz", gzip.compress(b"x,y\n" + b"1,2\n" * 50_000)[:-12], "cut short"),
        ("a.libsvm", b"1 a:b\n", "Cannot read"),
        ("a.xlsx", b"PK\x03\x04", "Save its table as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_clear_message(spark, tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        rows(spark, tmp_path / name)
    assert "\n" not in str(caught.value)
    assert "org.apache" not in str(caught.value)


def test_a_query_plan_in_a_failure_is_not_taken_for_a_refusal(spark, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    frame = read(spark, Source(str(tmp_path / "a.csv"))).frame
    with pytest.raises(Exception, match="UNRESOLVED_COLUMN"), translated():
        frame.selectExpr("absent").collect()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"input": None}, "either --input"),
        ({"table": "t"}, "either --input"),
        ({"format": "xls"}, "format is 'xls'"),
        ({"encoding": "hex"}, "encoding is 'hex'"),
        ({"separator": ";;"}, "separator is ';;'"),
        ({"skip_rows": -1}, "skip_rows is -1"),
        ({"date_format": "%d/%m/%y"}, "d/M/yyyy"),
        ({"date_format": "dd/mm/yyyy"}, "M is the month"),
        ({"missing_values": "NA"}, "a list"),
    ],
)
def test_a_wrong_setting(flags, message):
    with pytest.raises(SettingsError, match=message):
        Source(**{"input": "a.csv", **flags})


def test_a_flag_is_not_silently_ignored(spark):
    with pytest.raises(SettingsError, match="--skip-rows does not apply to parquet"):
        read(spark, Source("a.parquet", skip_rows=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('[\n{"x": 1},\n' + '{"x": 1},\n' * 2000 + '{"x": 1}\n]', '{"x": 2}\n{"x": 3}\n'),
        ('{"x": "}{"}\n' * 2000, '{"x": "a"}{"x": "b"}\n'),
    ],
    ids=["lines beside an array", "joined without a line break"],
)
def test_json_objects_run_together_in_a_later_file(spark, tmp_path, first, second):
    assert len(rows(spark, write(tmp_path, {"a.json": first}))) >= 2000
    with pytest.raises(InputError, match=r"b\.json runs several JSON objects"):
        rows(spark, write(tmp_path, {"b.json": second}))
