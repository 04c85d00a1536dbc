"""A CSV column of numbers that an expression takes as text."""

import pytest

from gdspark.app.options import Rows
from gdspark.app.rows import Needs, prepare
from gdspark.data.failures import translated
from gdspark.data.reading import read
from gdspark.data.source import Source
from gdspark.errors import SettingsError

pytestmark = pytest.mark.slow
LINES = "sku,day,code,p\n52000023,20240115,10,1\n 10001 ,20240216,11,1.50\n7,20240317,A1,3\n"


@pytest.fixture(params=["true", "false"])
def rows_of(request, spark, tmp_path):
    (tmp_path / "in.csv").write_text(LINES)
    table = read(spark, Source(input=str(tmp_path / "in.csv")), [])

    def collected(wanted, **settings):
        with translated():
            frame = prepare(table, Rows(**settings), Needs(wanted))
            return [[row[name] for row in frame.select(name).collect()] for name in wanted]

    before = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", request.param)
    yield collected
    spark.conf.set("spark.sql.ansi.enabled", before)


def test_text_functions_get_the_cell_and_arithmetic_the_number(rows_of):
    expected = {
        "if(left(sku, 2) = '52', sku + 1, length(SKU))": [52000024, 5, 1],
        "month(to_date(day, 'yyyyMMdd') + INTERVAL 1 day)": [1, 2, 3],
        "day(to_date(string(`day`), 'yyyyMMdd'))": [15, 16, 17],
        "replace(code, 'A', '') || p": ["101", "111.50", "13"],
        "CASE code WHEN 'A1' THEN 0 ELSE p / 2 END": [0.5, 0.75, 0],
        "code IN ('10', 'A1') OR p = '1.5'": [True, True, True],
        "left(cast(p * 10 AS int), 2)": ["10", "15", "30"],
    }
    names = tuple(f"d{i}" for i in range(len(expected)))
    derive = tuple(f"{sql} AS {name}" for sql, name in zip(expected, names, strict=True))
    assert rows_of((*names, "sku"), derive=derive) == [*expected.values(), [52000023, 10001, 7]]


def test_filters(rows_of):
    assert rows_of(("p",), filter="sku NOT LIKE '52%' AND code != 'A1' AND p > 1") == [[1.5]]


def test_a_number_that_is_handed_on_is_not_taken_as_text(rows_of):
    for derive in (
        ("left(coalesce(sku, 0), 2) AS z",),
        ("left(if(p > 1, sku, 0), 2) AS z",),
        ("sku AS s", "left(s, 2) AS z"),
    ):
        with pytest.raises(SettingsError, match="as text after it has become a number"):
            rows_of(("z",), derive=derive)
