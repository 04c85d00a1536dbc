"""A typed CSV column that an expression takes as text."""

import pytest

from gdspark.app.options import Rows
from gdspark.app.rows import Needs, prepare
from gdspark.data.failures import translated
from gdspark.data.reading import read
from gdspark.data.source import Source
from gdspark.errors import InputError, SettingsError

pytestmark = pytest.mark.slow
LINES = """sku,day,code,p,d,cost,gap
52000023,20240115,10,1,15/01/2024,$5,1
 10001 ,20240216,11,1.50,16/02/2024,$20,
7,20240317,A1,3,17/03/2024,$100,2
"""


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


def derived(rows_of, expressions):
    names = tuple(f"d{i}" for i in range(len(expressions)))
    derive = tuple(f"{sql} AS {name}" for sql, name in zip(expressions, names, strict=True))
    return dict(zip(expressions, rows_of(names, derive=derive), strict=True))


def test_text_functions_get_the_cell_and_arithmetic_the_number(rows_of):
    expected = {
        "if(left(sku, 2) = '52', sku + 1, length(SKU))": [52000024, 5, 1],
        "month(to_date(day, 'yyyyMMdd') + INTERVAL 1 day)": [1, 2, 3],
        "day(to_date(string(`day`), 'yyyyMMdd'))": [15, 16, 17],
        "replace(code, 'A', '') || p": ["101", "111.50", "13"],
        "CASE code WHEN 'A1' THEN 0 ELSE p / 2 END": [0.5, 0.75, 0],
        "code IN ('10', 'A1') OR p = 1.5": [True, True, True],
        "left(cast(p * 10 AS int), 2)": ["10", "15", "30"],
    }
    assert derived(rows_of, expected) == expected
    assert rows_of(("sku", "z"), derive=("left(sku, 1) AS z",))[0] == [52000023, 10001, 7]


@pytest.mark.parametrize(
    "expected",
    [
        {
            "d LIKE '%/01/2024'": [True, False, False],
            "month(d) + length(d)": [11, 12, 13],
            "d = '16/02/2024' OR d > '2024-03-01'": [False, True, True],
        },
        {
            "code = '10'": [True, False, False],
            "day BETWEEN '20240201' AND '20240301'": [False, True, False],
            "'20240201' > day": [True, False, False],
            "1 + p > '2.2'": [False, True, True],
            "cost > '10' AND cost != '$100'": [False, True, False],
        },
        {
            "crc32(sku) = crc32('7') AND md5(p) = md5('3') AND p / 2 > 1": [False, False, True],
            "month(to_timestamp(day, 'yyyyMMdd'))": [1, 2, 3],
            "array_join(array(sku, p), '-')": ["52000023-1", "10001-1.50", "7-3"],
            "format_string('%.1f', p)": ["1.0", "1.5", "3.0"],
        },
        {
            "CASE WHEN sku IN ('7', '10001') THEN sku ELSE 'other' END": ["other", "10001", "7"],
            "coalesce(gap, 'unknown')": ["1", "unknown", "2"],
            "nvl(gap, 'unknown')": ["1", "unknown", "2"],
            "coalesce(gap, 0) + nvl(gap, -1.5)": [2, -1.5, 4],
            "if(code = 'A1', p, 0)": [0, 0, 3],
        },
    ],
    ids=["dates", "quoted", "functions", "choices"],
)
def test_each_use_gets_what_it_means(rows_of, expected):
    assert derived(rows_of, expected) == expected


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("sku >= '6'", "in one way as a number and in another as text"),
        ("p = '1.5'", "holds '1.50', which compares"),
        ("CASE p WHEN '3' THEN true WHEN '1.0' THEN true END", "holds '1', which compares"),
        ("cost > '$10'", "Compare 'cost' with a plain number"),
        ("d < '16/02/2024'", "Compare 'd' with a date like"),
    ],
)
def test_a_quoted_value_that_has_two_readings_is_refused(rows_of, condition, said):
    with pytest.raises(InputError, match=said):
        rows_of(("day",), filter=condition)


def test_filters(rows_of):
    assert rows_of(("p",), filter="sku NOT LIKE '52%' AND code != 'A1' AND p > 1") == [[1.5]]


def test_a_number_that_is_handed_on_is_not_taken_as_text(rows_of):
    for derive in (
        ("left(coalesce(sku, 0), 2) AS z",),
        ("left(if(p > 1, sku, 0), 2) AS z",),
        ("format_string('Z-%s', sku) AS z",),
        ("to_json(struct(sku)) AS z",),
        ("sku AS s", "left(s, 2) AS z"),
    ):
        with pytest.raises(SettingsError, match="as text after it has become a number"):
            rows_of(("z",), derive=derive)


def test_digits_are_not_left_to_spark_to_read_as_a_date(rows_of):
    with pytest.raises(SettingsError, match="Cannot resolve"):
        rows_of(("p",), filter="year(day) = 2024 OR p > 2")
